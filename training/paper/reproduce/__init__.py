"""`lexsem reproduce`: the experiments of both papers, with our figures beside theirs."""
