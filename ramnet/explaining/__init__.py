"""Why a sample got its answer, and which columns a model depends on. See docs/explaining.md."""
