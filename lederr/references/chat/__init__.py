"""A generative vision-language model as a voter, after REVEAL (arXiv 2505.16149), through a chat-completions server."""
