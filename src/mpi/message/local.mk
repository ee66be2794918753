## Messages.
