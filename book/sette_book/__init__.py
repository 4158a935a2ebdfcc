"""What all books share: names, refusals, the step that decides, the record chain and keys."""
