"""One HTML page about a model's answers on labelled texts. Each module works out a part, and `page` joins them."""
