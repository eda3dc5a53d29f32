"""Reading recordings, and cutting them into windows. See docs/recordings.md."""
