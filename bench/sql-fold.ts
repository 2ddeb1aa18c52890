// The first load of parents with their children folded in.
import { range, sum } from "../src/core/collections.ts";
import { jdbcConnection } from "../test/support/database.ts";
import { LIMIT, limitOf } from "./limit.ts";
import { contest } from "./loads.ts";
import { printPeak, printRatio } from "./measure.ts";
import { pgsync, TUNED } from "./peers/pgsync.ts";
import { CHILDREN_EACH, documentOf, loadFrom, MAPPINGS, PARENTS, seeded, SOURCE } from "./posts.ts";
import { replicatedContest, twoNodes } from "./two-nodes.ts";

const expectedDocuments = () => ({
  mappings: MAPPINGS,
  count: PARENTS,
  sums: { id: sum(range(PARENTS), Number) },
  sample: documentOf(PARENTS - 1),
});

const limitFor = (front) =>
  limitOf(
    range(PARENTS).map((id) => [id, JSON.stringify(documentOf(id))]),
    front,
  );

export async function replicatedSql(_stack, _front, rounds) {
  const cluster = await twoNodes("elasticsearch");
  await using postgres = await seeded("postgres", "bench", PARENTS);
  console.log(`${PARENTS} parents with ${PARENTS * CHILDREN_EACH} children:`);
  const contenders = {
    limit: limitFor(cluster.front),
    sync: ["JdbcSync", jdbcConnection("postgres", postgres.server, postgres.name), { source: SOURCE }],
    peer: ["PGSync, tuned", (index, until) => pgsync(postgres, cluster.front, index, TUNED, until)],
  };
  return await replicatedContest(cluster, rounds, expectedDocuments(), contenders, 1 / 6);
}

export async function sqlFold(stack, front, rounds) {
  await using postgres = await seeded("postgres", "bench", PARENTS);
  await using mysql = await seeded("mysql", "bench", PARENTS);
  console.log(`${PARENTS} parents with ${PARENTS * CHILDREN_EACH} children:`);
  const peer = (settings) => (index, until) => pgsync(postgres, front, index, settings, until);
  const results = await contest({ stack, front, rounds }, expectedDocuments(), {
    [LIMIT]: limitFor(front),
    Tributary: loadFrom(postgres, front),
    "Tributary, from MySQL": loadFrom(mysql, front),
    PGSync: peer(),
    "PGSync, tuned": peer(TUNED),
  });

  for (const ours of ["Tributary", "Tributary, from MySQL"]) {
    printRatio(results, "wall", LIMIT, 1.3, ours);
    printPeak(results, 256, ours);
  }
  printRatio(results, "wall", "PGSync, tuned", 1 / 3);
  return results;
}
