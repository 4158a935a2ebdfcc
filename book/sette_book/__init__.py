"""What all books share: names, refusals, the step that decides, the record chain and keys."""

from sette.moved import keep_old_paths

keep_old_paths()
