"""Which items should get the next votes, replayed on real crowds."""
