"""The explorer: a page of sliders over values that `theory`, `spectrum` and `measure` have computed."""
