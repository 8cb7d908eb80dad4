"""Tags, a syntactic tree and semantic dependency graphs, parsed as one task."""
