"""Tools, and the one loop in which a model uses them. Each domain brings its own toolbox."""
