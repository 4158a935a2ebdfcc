"""Finding players by the start of a subject or a name. Each has a few keys in a sorted index."""

import re
import unicodedata
from collections.abc import Collection, Mapping

import sqlalchemy as sql

from sette_book import names
from sette_service.archive import schema
from sette_service.store.side_records import Person

# Folding can lengthen a text, and PostgreSQL refuses a long entry in an index.
MAX_KEY_CHARACTERS = 255
MAX_WORDS = 8
# Each player has one key that begins so. No folded text does.
EVERYONE = " "

_AFTER_ALL = "\U0010ffff"
_WORD = re.compile(r"[^\s\-'.,_()\"]+")
# Unicode does not take these apart, though people type them without their marks.
_PLAIN = str.maketrans("øłđðħ\u0131\u2019", "olddhi'") | str.maketrans({"æ": "ae", "œ": "oe"})


def fold(text: str) -> str:
    """Without case, accents, invisible characters or runs of spaces."""
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    kept = (
        character
        for character in apart.translate(_PLAIN)
        if character.isspace() or (character.isprintable() and not unicodedata.combining(character))
    )
    return " ".join("".join(kept).split())


def mention_of(*personal: str) -> re.Pattern[str]:
    """It finds any of these, as whole words, in a folded text."""
    any_of = "|".join(re.escape(text) for text in map(fold, personal) if text) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{any_of})(?![^\W_])")


def keys_of(person: Person) -> set[str]:
    subject, name = fold(person.subject), fold(person.name)
    tails = [name[word.start() :] for word in _WORD.finditer(name)][:MAX_WORDS]
    return {key[:MAX_KEY_CHARACTERS] for key in (EVERYONE + subject, subject, name, *tails) if key}


def index(db: sql.Connection, people: Mapping[str, Person], playing: Collection[str] = ()) -> None:
    """Give keys to those who are `playing` or are known to be players, and so not to staff."""
    columns, kept = schema.player_keys.c, {id_: set[str]() for id_ in people}
    for id_, key in db.execute(sql.select(columns.id, columns.key).where(columns.id.in_(people))):
        kept[id_].add(key)
    players = {id_ for id_ in people if id_ in playing or kept[id_]}
    players |= _with_books(db, people.keys() - players)
    changed = {id_: keys for id_ in players if (keys := keys_of(people[id_])) != kept[id_]}
    if changed:
        db.execute(sql.delete(schema.player_keys).where(columns.id.in_(changed)))
        rows = [
            {"id": id_, "key": key, "brand": names.brand_of(id_)}
            for id_, keys in changed.items()
            for key in keys
        ]
        db.execute(sql.insert(schema.player_keys), rows)


def is_player(db: sql.Connection, opaque_id: str) -> bool:
    """Also after an erasure, which leaves a record in their book."""
    has_keys = sql.exists().where(schema.player_keys.c.id == opaque_id)
    return bool(db.scalar(sql.select(sql.or_(has_keys, _has_books(sql.literal(opaque_id))))))


def matches(
    db: sql.Connection, start: str, brand: str, after: tuple[str, str], most: int
) -> list[tuple[str, str]]:
    """The next keys that begin with `start`, each with its player's id."""
    columns = schema.player_keys.c
    query = sql.select(columns.key, columns.id).where(
        sql.tuple_(columns.key, columns.id) > max(after, (start, "")),
        columns.key < start + _AFTER_ALL,
    )
    if brand:
        query = query.where(columns.brand == brand)
    found = db.execute(query.order_by(columns.key, columns.id).limit(most))
    return [(key, id_) for key, id_ in found]


def _with_books(db: sql.Connection, ids: Collection[str]) -> set[str]:
    person = schema.people.c.id
    query = sql.select(person).where(person.in_(ids), _has_books(person))
    return set(db.scalars(query)) if ids else set()


def _has_books(owner: sql.ColumnElement[str]) -> sql.ColumnElement[bool]:
    book, wallets = schema.books.c.book, "wallet/" + owner + "/"
    return sql.or_(
        sql.exists().where(book == "player/" + owner),
        sql.exists().where(book > wallets, book < wallets + _AFTER_ALL),
    )
