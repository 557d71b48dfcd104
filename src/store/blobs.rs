//! Whole files in the database. Each is cut into pieces where its own content says, so that two
//! versions of a file share all pieces but those around the change.

use std::collections::{BTreeMap, HashMap};

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::StoreError;
use crate::workspace::{Blob, Blobs};

/// The least, the usual and the most bytes in a piece.
const CHUNK_BYTES: [usize; 3] = [1 << 10, 4 << 10, 16 << 10];

type ChunkId = i64;

/// Gives a part these blobs and no others. `None` keeps the blob that is stored under that name.
pub(super) fn write(
    database: &Connection,
    conversation: &str,
    part: &str,
    blobs: &BTreeMap<String, Option<Blob>>,
) -> Result<(), StoreError> {
    let mut uses = HashMap::<ChunkId, i64>::new();
    for (name, ids) in
        stored(database, conversation, part, |name| !matches!(blobs.get(name), Some(None)))?
    {
        ids.into_iter().for_each(|id| *uses.entry(id).or_default() -= 1);
        let sql = "DELETE FROM blobs WHERE conversation = ? AND part = ? AND name = ?";
        database.prepare_cached(sql)?.execute([conversation, part, &name])?;
    }
    for (name, blob) in blobs.iter().filter_map(|(name, blob)| Some((name, blob.as_ref()?))) {
        let (bytes, [least, usual, most]) = (blob.bytes(), CHUNK_BYTES);
        let pieces = FastCDC::new(&bytes, least, usual, most);
        let ids = pieces.map(|piece| chunk(database, &bytes[piece.offset..][..piece.length]));
        let ids = ids.collect::<Result<Vec<_>, _>>()?;
        ids.iter().for_each(|id| *uses.entry(*id).or_default() += 1);
        let values = [conversation, part, name, &serde_json::to_string(&ids)?];
        database.prepare_cached("INSERT INTO blobs VALUES (?, ?, ?, ?)")?.execute(values)?;
    }
    for (id, change) in uses.into_iter().filter(|(_, change)| *change != 0) {
        let sql = "UPDATE chunks SET uses = uses + ? WHERE id = ? RETURNING uses";
        if database.prepare_cached(sql)?.query_row([change, id], |row| row.get::<_, i64>(0))? <= 0 {
            database.prepare_cached("DELETE FROM chunks WHERE id = ?")?.execute([id])?;
            database.prepare_cached("DELETE FROM chunk_bodies WHERE id = ?")?.execute([id])?;
        }
    }
    Ok(())
}

pub(super) fn read(
    database: &Connection,
    conversation: &str,
    part: &str,
) -> Result<Blobs, StoreError> {
    let mut query = database.prepare_cached("SELECT body FROM chunk_bodies WHERE id = ?")?;
    let mut blobs = Blobs::new();
    for (name, ids) in stored(database, conversation, part, |_| true)? {
        let pieces =
            ids.into_iter().map(|id| query.query_row([id], |row| row.get::<_, Vec<u8>>(0)));
        blobs.insert(name, Blob::Bytes(pieces.collect::<Result<Vec<_>, _>>()?.concat().into()));
    }
    Ok(blobs)
}

/// The pieces of those of a part's blobs whose names are `chosen`.
fn stored(
    database: &Connection,
    conversation: &str,
    part: &str,
    chosen: impl Fn(&str) -> bool,
) -> Result<Vec<(String, Vec<ChunkId>)>, StoreError> {
    let mut query = database
        .prepare_cached("SELECT name, chunks FROM blobs WHERE conversation = ? AND part = ?")?;
    let mut found = Vec::new();
    for row in query.query_map([conversation, part], |row| <(String, String)>::try_from(row))? {
        let (name, ids) = row?;
        if chosen(&name) {
            found.push((name, serde_json::from_str(&ids)?));
        }
    }
    Ok(found)
}

/// The id of a piece, which is stored if it is new.
fn chunk(database: &Connection, piece: &[u8]) -> rusqlite::Result<ChunkId> {
    let hash = Sha256::digest(piece);
    let mut query = database.prepare_cached("SELECT id FROM chunks WHERE hash = ?")?;
    if let Some(id) = query.query_row([&hash[..]], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    let id = database
        .prepare_cached("INSERT INTO chunks (hash, uses) VALUES (?, 0)")?
        .insert([&hash[..]])?;
    database
        .prepare_cached("INSERT INTO chunk_bodies VALUES (?, ?)")?
        .execute(params![id, piece])?;
    Ok(id)
}
