// The messages in Bacula's job log.
import { anyOf, type Definitions, type Naming, optional, r, references } from "./naming.ts";

export function bacula({ field, pick }: Naming): Definitions {
  const own = (pattern: string, legacy: string, ecs: string): string => field(pattern, legacy, `bacula.${ecs}`);
  const volume = `[Vv]olume "?${own("BACULA_VOLUME", "volume", "volume.name")}"?`;
  const deviceName = (legacy: string): string => `"${own("BACULA_DEVICE", legacy, "volume.device")}"`;
  const device = (legacy = "device"): string =>
    r`on (?:file )?device ${deviceName(legacy)} \(${own("BACULA_DEVICEPATH", "", "volume.path")}\)`;
  const amount = (name: string): string => own("BACULA_CAPACITY", "", `volume.${name}`);
  const time = `at ${own("BACULA_TIMESTAMP", "", "timestamp")}`;
  const job = own("BACULA_JOB", "job", "job.name");
  const client = own("BACULA_HOST", "client", "client.name");
  const path = field("DATA", "", "file.path");
  const cause = `ERR=${field("GREEDYDATA", "berror", "error.message")}`;
  const [address, port] = [field("IPORHOST", "", "client.address"), field("POSINT", "", "client.port:int")];
  const connecting = (verb: string): string =>
    r`bsock\.c:\d+ ${verb} connect to (?:Storage daemon|Client: ${client}) on ${address}:${port}\. ${cause}`;
  const fatal = "Fatal [Ee]rror:";
  const pruned = r`\d+ Jobs? for client ${client} from catalog\.`;

  const messages = Object.entries({
    NEW_VOLUME: r`Created new ${volume} in catalog\.`,
    NEW_LABEL: r`Labeled new ${volume} ${device()}\.`,
    WROTE_LABEL: `Wrote label to prelabeled ${volume} ${device("")}`,
    NEW_MOUNT: r`New ${volume} mounted ${device()} ${time}\.`,
    VOLUME_PREVWRITTEN: r`${volume} previously written, moving to end of data\.`,
    READYAPPEND: `Ready to append to end of ${volume} size=${own("INT", "", "volume.size:int")}`,
    MAX_CAPACITY: r`User defined maximum volume capacity ${amount("max_capacity")} exceeded ${device()}\.?`,
    END_VOLUME: r`End of medium on ${volume} Bytes=${amount("bytes")} Blocks=${amount("blocks")} ${time}\.`,
    USEDEVICE: `Using Device ${deviceName("device")}`,

    STARTJOB: r`Start Backup JobId \d+, Job=${job}`,
    STARTRESTORE: `Start Restore Job ${job}`,
    CLIENT_RBJ: `shell command: run ClientRunBeforeJob "${own("GREEDYDATA", "runjob", "job.client_run_before_command")}"`,
    VSS: "(?:Generate )?VSS (?:Writer)?",
    NOPRIOR: r`No prior Full backup Job record found\.`,
    NOSUIT: r`No prior or suitable Full backup found in catalog\. Doing FULL backup\.`,
    DIFF_FS: r`\s*%{UNIXPATH} is a different filesystem\. Will not descend from %{UNIXPATH} into it\.`,
    JOBEND: `Job write elapsed time = ${own("DATA", "elapsed", "job.elapsed_time")}, Transfer rate = %{NUMBER} [GKM]? Bytes/second`,
    JOB: r`(?:Error: )?Bacula %{BACULA_HOST} %{BACULA_VERSION} \(%{BACULA_VERSION}\):`,
    CANCELLING: r`Cancelling duplicate JobId=${own("INT", "", "job.other_id")}\.`,
    MARKCANCEL: r`JobId ${own("INT", "", "job.id")}, Job ${job} marked to be canceled\.`,

    BEGIN_PRUNE_JOBS: r`Begin pruning Jobs older than [\w ]+\.`,
    BEGIN_PRUNE_FILES: r`Begin pruning Files\.`,
    NOPRUNE_JOBS: r`No Jobs found to prune\.`,
    NOPRUNE_FILES: r`No Files found to prune\.`,
    PRUNED_JOBS: `Pruned ${pruned}`,
    PRUNED_FILES: `Pruned Files from ${pruned}`,
    NOJOBS: r`There are no more Jobs associated with ${volume}\. Marking it purged\.`,
    ALL_RECORDS_PRUNED: `${pick("", ".*?")}All records pruned from ${volume}; marking it "Purged"`,
    ENDPRUNE: r`End auto prune\.`,

    NOOPEN: r`\s*Cannot open .*?: ${cause}`,
    NOOPENDIR: r`\s*Could not open directory "?${path}"?: ${cause}`,
    NOSTAT: r`\s*Could not stat ${path}: ${cause}`,
    NO_CONNECT: `Warning: ${connecting("Could not")}`,
    FATAL_CONN: `${fatal} ${connecting("Unable to")}`,
    NO_AUTH: r`${fatal} Unable to authenticate with File daemon at "?${address}(?::${port})?"?\. Possible causes:`,
    MAXSTART: r`${fatal} Job canceled because max start delay time exceeded\.`,
    DUPLICATE: r`${fatal} JobId ${own("INT", "duplicate", "job.other_id")} already running\. Duplicate job not allowed\.`,
    NOJOBSTAT: r`${fatal} No Job status returned from FD\.`,
  }).map(([name, pattern]) => [`BACULA_LOG_${name}`, pattern] as const);

  return {
    ...Object.fromEntries(["VOLUME", "DEVICE", "VERSION", "JOB"].map((name) => [`BACULA_${name}`, "%{USERNAME}"])),
    ...Object.fromEntries(messages),
    BACULA_TIMESTAMP: "%{MONTHDAY}-%{MONTH}(?:-%{YEAR})? %{HOUR}:%{MINUTE}",
    BACULA_HOST: "%{HOSTNAME}",
    BACULA_DEVICEPATH: "%{UNIXPATH}",
    BACULA_CAPACITY: r`\d+(?:,\d{3})*`,
    BACULA_LOG:
      `${field("BACULA_TIMESTAMP", "bts", "timestamp")} ${field("BACULA_HOST", "hostname", "host.hostname")}` +
      `${optional(` JobId ${own("INT", "jobid", "job.id")}`)}:? ${anyOf(...references(messages.map(([name]) => name)))}`,
    BACULA_LOGLINE: "%{BACULA_LOG}",
  };
}
