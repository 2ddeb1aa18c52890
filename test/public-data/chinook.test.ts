// Luis Rocha's Chinook database (MIT): its albums with their tracks, against the database's own aggregation.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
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
