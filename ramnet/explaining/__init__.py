"""Why a sample got its answer, and which columns a model depends on. See docs/how-to/explaining.md."""
