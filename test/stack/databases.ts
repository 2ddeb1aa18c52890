// PostgreSQL, and MariaDB or MySQL. Each offers TLS, and has an administrator and the reader `etl`.
import mysql from "mysql2/promise";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, chownSync, existsSync, globSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { makeCertificates } from "./certificates.ts";
import {
  dataFolder,
  freePort,
  local,
  NOBODY,
  runFolder,
  startServer,
  stopServer,
  unprivileged,
  write,
} from "./processes.ts";

function run(command, env) {
  const [program, ...args] = unprivileged(command);
  return promisify(execFile)(program, args, { cwd: runFolder(), env: { ...process.env, ...env } });
}

async function prepare(name) {
  const { ca, server, client } = makeCertificates();
  const files = Object.fromEntries(
    Object.entries({ ca, ...server }).map(([part, pem]) => [part, write(runFolder(name, `${part}.pem`), pem)]),
  );
  // PostgreSQL refuses a key that is not its user's alone.
  chmodSync(files.key, 0o600);
  if (process.getuid() === 0) chownSync(files.key, NOBODY, NOBODY);
  return {
    files,
    server: { host: "127.0.0.1", port: await freePort(), password: randomBytes(12).toString("hex"), ca, client },
  };
}

export async function connectPostgres({ host, port, password }, database = "postgres", user = "admin") {
  const client = new pg.Client({ host, port, user, password, database }).on("error", () => undefined);
  await client.connect();
  return client;
}

export const connectMysql = ({ host, port }, database) =>
  mysql.createConnection({
    host,
    port,
    database,
    user: "root",
    multipleStatements: true,
    supportBigNumbers: true,
    dateStrings: true,
  });

function servePostgres(name, data, server, settings = {}, { tool = "postgres", env } = {}) {
  const options = Object.entries({
    listen_addresses: server.host,
    port: server.port,
    unix_socket_directories: "",
    fsync: "off",
    wal_level: "logical",
    max_connections: 200,
    max_prepared_transactions: 5,
    max_replication_slots: 100,
    max_wal_senders: 100,
    ...settings,
  });
  return startServer(
    name,
    unprivileged([local(tool, "bin/postgres"), "-D", data, ...options.flatMap((pair) => ["-c", pair.join("=")])]),
    {
      env,
      ready: async () => (await (await connectPostgres(server)).end(), true),
    },
  );
}

/** With a name, it is a server of one test's own, from any installed `tool`. Stop that with `removeServer(name)`. */
export async function startPostgres(
  name = "postgres",
  { tool = "postgres", env, settings = { max_slot_wal_keep_size: "4GB" } } = {},
) {
  const { files, server } = await prepare(name);
  const data = dataFolder(name);
  const login = [
    "--username=admin",
    `--pwfile=${write(runFolder(name, "password"), server.password)}`,
    "--auth=scram-sha-256",
  ];
  await run([local(tool, "bin/initdb"), "-D", data, "--encoding=UTF8", "--locale=C", "--no-sync", ...login], {
    TZ: "UTC",
  });
  write(
    `${data}/pg_hba.conf`,
    "hostssl all client all cert\nhost all all all scram-sha-256\nhost replication all all scram-sha-256\n",
  );
  const secured = { ssl: "on", ssl_ca_file: files.ca, ssl_cert_file: files.cert, ssl_key_file: files.key };
  await servePostgres(name, data, server, { ...settings, ...secured }, { tool, env });

  const admin = await connectPostgres(server);
  await admin.query(`CREATE USER etl PASSWORD '${server.password}' IN ROLE pg_read_all_data, pg_write_all_data, pg_read_all_stats;
    CREATE USER blind PASSWORD '${server.password}' IN ROLE pg_read_all_data; CREATE USER client;
    CREATE USER follower REPLICATION PASSWORD '${server.password}' IN ROLE admin, etl`);
  await admin.end();
  return server;
}

/** A streaming replica with no TLS, for one test. Stop it with `stopServer(name)`. */
export async function startPostgresReplica(name, primary) {
  const server = { ...primary, port: await freePort() };
  const from = [`--host=${primary.host}`, `--port=${primary.port}`, "--username=admin"];
  await run(
    [
      local("postgres/bin/pg_basebackup"),
      ...from,
      "-D",
      runFolder(name),
      "--write-recovery-conf",
      "--checkpoint=fast",
      "--no-sync",
    ],
    { PGPASSWORD: primary.password },
  );
  await servePostgres(name, runFolder(name), server);
  return server;
}

/** PgBouncer in transaction mode, for one test. Stop it with `stopServer(name)`. */
export async function startPgBouncer(name, postgres, poolSize) {
  const server = { ...postgres, port: await freePort() };
  const users = write(
    runFolder(name, "users.txt"),
    ["etl", "follower"].map((user) => `"${user}" "${server.password}"\n`).join(""),
  );
  const settings = [
    ...["[databases]", `* = host=${postgres.host} port=${postgres.port}`, "[pgbouncer]"],
    ...[`listen_addr = ${server.host}`, `listen_port = ${server.port}`, "unix_socket_dir ="],
    ...[
      "auth_type = scram-sha-256",
      `auth_file = ${users}`,
      "pool_mode = transaction",
      `default_pool_size = ${poolSize}`,
    ],
  ];
  const libraries = globSync(local("pgbouncer/usr/lib/*-linux-gnu")).join(":");
  const command = [local("pgbouncer/usr/sbin/pgbouncer"), write(runFolder(name, "pgbouncer.ini"), settings.join("\n"))];
  await startServer(name, unprivileged(["env", `LD_LIBRARY_PATH=${libraries}`, ...command]), {
    ready: async () => (await (await connectPostgres(server, "postgres", "etl")).end(), true),
  });
  return server;
}

/** Makes a data folder, and gives the command that serves it. */
async function initializeMysql(name) {
  const isMariadb = existsSync(local("mysql/bin/mariadbd"));
  const base = ["--no-defaults", `--datadir=${dataFolder(name)}`];
  const command = [local("mysql/bin", isMariadb ? "mariadbd" : "mysqld"), ...base];
  await run(
    isMariadb
      ? ["mariadb-install-db", ...base, "--auth-root-authentication-method=normal", "--skip-test-db"]
      : [...command, "--initialize-insecure"],
  );
  return command;
}

/** The unpacked package lacks the programs that `mariadb-install-db` calls. */
async function initializeMariadb(name) {
  const [share, data] = [local("mariadb/usr/share/mysql"), dataFolder(name)];
  const libraries = globSync(local("mariadb/{usr/,}lib/*-linux-gnu")).join(":");
  const program = ["env", `LD_LIBRARY_PATH=${libraries}`, local("mariadb/usr/sbin/mariadbd")];
  const command = [...program, "--no-defaults", `--datadir=${data}`, `--lc-messages-dir=${share}`];
  const scripts = ["system_tables", "performance_tables", "system_tables_data"].map((script) =>
    readFileSync(`${share}/mysql_${script}.sql`, "utf8"),
  );
  mkdirSync(data);
  const bootstrap = run([...command, "--bootstrap"]);
  bootstrap.child.stdin.end(
    ["CREATE DATABASE mysql;", "USE mysql;", "SET @auth_root_socket = NULL;", ...scripts].join("\n"),
  );
  await bootstrap;
  return command;
}

/** With a name, it is a server of one test's own. Stop that with `removeServer(name)`. */
export async function startMysql(name = "mysql", { flavor, options: more = [] } = {}) {
  const { files, server } = await prepare(name);
  const command = await (flavor === "mariadb" ? initializeMariadb : initializeMysql)(name);
  const options = [
    ...[
      `--port=${server.port}`,
      `--bind-address=${server.host}`,
      "--socket=mysql.sock",
      `--pid-file=${runFolder(name, "pid")}`,
    ],
    ...[`--ssl-ca=${files.ca}`, `--ssl-cert=${files.cert}`, `--ssl-key=${files.key}`, "--loose-mysqlx=OFF"],
    ...["--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--binlog-row-metadata=FULL", "--sync-binlog=0"],
    ...["--max-binlog-size=64M", "--binlog-expire-logs-seconds=900", "--log-bin-trust-function-creators"],
    ...[
      "--character-set-server=utf8mb4",
      "--default-time-zone=+00:00",
      "--innodb-flush-log-at-trx-commit=0",
      "--innodb-buffer-pool-size=512M",
      // With it, MySQL 8.4 gives some of the random queries rows that their own IN conditions rule out.
      "--optimizer-switch=materialization=off",
    ],
  ];
  await startServer(name, unprivileged([...command, ...options, ...more]), {
    ready: async () => (await (await connectMysql(server)).end(), true),
  });

  const admin = await connectMysql(server);
  await admin.query(
    `CREATE USER etl IDENTIFIED BY '${server.password}'; GRANT ALL ON *.* TO etl; CREATE USER client REQUIRE X509; GRANT SELECT ON *.* TO client`,
  );
  await admin.end();
  return server;
}

export async function removeServer(name) {
  await stopServer(name);
  for (const folder of [dirname(dataFolder(name)), runFolder(name)]) {
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
