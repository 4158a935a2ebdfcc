"""The contract and the reference table for browsers. Imported only when they are served."""
