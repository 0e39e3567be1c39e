"""How well `robust` ranks unfamiliar functions, and the model that hpcsel ships."""
