"""Reading recordings, and cutting them into windows. See docs/reference/recordings.md."""
