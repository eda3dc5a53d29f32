"""The work behind `ramnet train`: from options to a learner, from files to rows, and the run itself."""
