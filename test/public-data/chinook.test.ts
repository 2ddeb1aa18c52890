// Luis Rocha's Chinook database (MIT): its albums with their tracks, against the database's own aggregation.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openInitDatabase } from "../support/init.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const DIALECTS = {
  postgres: {
    script: "Chinook_PostgreSql.sql",
    names: (text) => text,
    tracks:
      "json_agg(json_build_object('id', t.track_id, 'name', t.name, 'composer', t.composer, 'price', t.unit_price))",
  },
  mysql: {
    script: "Chinook_MySql.sql",
    names: (text) =>
      text.replace(/(?<=\b(?:FROM|JOIN) |\b\w\.)\w+/g, (name) =>
        name.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase()),
      ),
    tracks:
      "JSON_ARRAYAGG(JSON_OBJECT('id', t.track_id, 'name', t.name, 'composer', t.composer, 'price', t.unit_price))",
  },
};
const FROM = "FROM album a JOIN artist r ON r.artist_id = a.artist_id LEFT JOIN track t ON t.album_id = a.album_id";

test.for(Object.keys(DIALECTS))("from %s", async (dialect) => {
  const { script, names, tracks } = DIALECTS[dialect];
  const statements = readFileSync(`${process.env.PUBLIC_DATA}/chinook/${script}`, "utf8");
  const source = {
    query: names(
      `SELECT a.album_id AS id, a.title AS title, r.name AS artist, t.track_id AS track, t.name AS song, t.composer AS writer, t.unit_price AS price ${FROM}`,
    ),
    key: ["id"],
    fold: {
      tracks: { columns: { id: "track", name: "song", composer: "writer", price: "price" }, distinctBy: ["track"] },
    },
  };
  const sync = await openSync(sqlSource(dialect, "SELECT 1", source));
  await sync.sql(statements.slice(statements.indexOf("CREATE TABLE")));

  await sync.run();

  const albums = await sync.sql(
    names(
      `SELECT a.album_id AS id, a.title AS title, r.name AS artist, ${tracks} AS tracks ${FROM} GROUP BY a.album_id, a.title, r.name`,
    ),
  );
  const sorted = (list) =>
    (typeof list === "string" ? JSON.parse(list) : list).sort((first, second) => first.id - second.id);
  const indexed = await sync.search.byId(sync.name);
  expect(indexed).toEqual(
    Object.fromEntries(albums.map((album) => [album.id, { ...album, tracks: sorted(album.tracks) }])),
  );
  expect([albums.length, Object.values(indexed).flatMap((album) => album.tracks).length]).toEqual([347, 3503]);
});

test.for(Object.keys(DIALECTS))("from %s, with only what `init` prints", async (dialect) => {
  const statements = readFileSync(`${process.env.PUBLIC_DATA}/chinook/${DIALECTS[dialect].script}`, "utf8");
  const chinook = await openInitDatabase(
    dialect,
    statements.slice(statements.indexOf("CREATE TABLE")),
    dialect === "postgres" ? "follower" : "etl",
  );
  const spelt = (name) =>
    dialect === "postgres" ? name : name.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
  const indexOf = (table) => spelt(table).toLowerCase();
  const rows = {
    album: 347,
    artist: 275,
    customer: 59,
    employee: 8,
    genre: 25,
    invoice: 412,
    invoice_line: 2240,
    media_type: 5,
    playlist: 18,
    playlist_track: 8715,
    track: 3503,
  };

  await (await chinook.init(chinook.url)).run();
  for (const [table, count] of Object.entries(rows)) {
    expect(Object.keys(await chinook.documents(indexOf(table)))).toHaveLength(count);
  }

  await (await chinook.init(chinook.url, "--table", "artist", "--prefix", `${chinook.prefix}whole-`)).run();
  let level = Object.values(await chinook.documents("whole-artist"));
  for (const table of ["album", "track"]) {
    level = level.flatMap((each) => each[spelt(table)]);
    expect(level).toHaveLength(rows[table]);
  }
  for (const table of ["invoice_line", "playlist_track"]) {
    expect(level.flatMap((track) => track[spelt(table)])).toHaveLength(rows[table]);
  }
});
