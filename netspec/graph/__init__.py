"""The network as a networkx graph, which does the checking and the ordering."""
