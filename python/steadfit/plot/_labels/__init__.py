"""Pictures of labels, votes and voters."""
