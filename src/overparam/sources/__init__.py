"""Where rows come from: a teacher, or a table. Each kind makes its own draws, scores and standard errors."""
