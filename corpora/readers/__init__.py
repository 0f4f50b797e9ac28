"""Each reader turns one kind of file into Markdown, in which a form feed ends each page or slide."""
