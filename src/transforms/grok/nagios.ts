// Nagios writes a line as its type and then values, with semicolons between them.
import { anyOf, type Definitions, type Naming, r, references } from "./naming.ts";

/** Each value's pattern, and its ECS name. Its legacy name is its key after `nagios_`. */
const VALUES = {
  hostname: ["DATA", "host.hostname"],
  service: ["DATA", "service.name"],
  state: ["DATA", "service.state"],
  statetype: ["DATA", "nagios.log.state_type"],
  statelevel: ["DATA", "nagios.log.state_type"],
  statecode: ["INT", "nagios.log.attempt:int"],
  attempt: ["INT", "nagios.log.attempt:int"],
  notifyname: ["DATA", "user.name"],
  contact: ["DATA", "nagios.log.notification_command"],
  message: ["GREEDYDATA", "message"],
  comment: ["GREEDYDATA", "nagios.log.comment"],
  check_result: ["GREEDYDATA", "nagios.log.check_result"],
  event_handler_name: ["DATA", "nagios.log.event_handler_name"],
  unknown1: ["NUMBER", "nagios.log.period_from:int"],
  unknown2: ["NUMBER", "nagios.log.period_to:int"],
  start_time: ["NUMBER", "nagios.log.start_time"],
  end_time: ["NUMBER", "nagios.log.end_time"],
  fixed: ["NUMBER", "nagios.log.fixed"],
  trigger_id: ["NUMBER", "nagios.log.trigger_id"],
  duration: ["NUMBER", "nagios.log.duration:int"],
} as const;
type Name = keyof typeof VALUES;

/** Each has a form for hosts and one for services, in place of the star. `subject` is the host, or it and the service. */
const EVENTS: Record<string, (subject: Name[]) => Name[]> = {
  "CURRENT_*_STATE": (subject) => [...subject, "state", "statetype", "statecode", "message"],
  "*_NOTIFICATION": (subject) => ["notifyname", ...subject, "state", "contact", "message"],
  "*_ALERT": (subject) => [...subject, "state", "statelevel", "attempt", "message"],
  "*_FLAPPING_ALERT": (subject) => [...subject, "state", "message"],
  "*_DOWNTIME_ALERT": (subject) => [...subject, "state", "comment"],
  "PASSIVE_*_CHECK": (subject) => [...subject, "state", "comment"],
  "*_EVENT_HANDLER": (subject) => [...subject, "state", "statelevel", "event_handler_name"],
};
const SUBJECTS: Record<"HOST" | "SERVICE", Name[]> = { HOST: ["hostname"], SERVICE: ["hostname", "service"] };

export function nagios({ field }: Naming): Definitions {
  const value = (name: Name, pattern: string = VALUES[name][0]): string =>
    field(pattern, `nagios_${name}`, VALUES[name][1]);
  const values = (names: Name[]): string[] => names.map((name) => value(name));
  const words: Definitions = {};
  const lines: Definitions = { NAGIOS_WARNING: r`Warning:\s*${value("message")}` };

  function line(type: string, parts: string[]): string {
    words[`NAGIOS_TYPE_${type}`] = type.replaceAll("_", " ");
    return `${field(`NAGIOS_TYPE_${type}`, "nagios_type", "nagios.log.type")}: ${parts.join(";")}`;
  }
  function command(name: string, parts: string[]): void {
    words[`NAGIOS_EC_${name}`] = name;
    const word = field(`NAGIOS_EC_${name}`, "nagios_command", "nagios.log.command");
    lines[`NAGIOS_EC_LINE_${name}`] = line("EXTERNAL_COMMAND", [word, ...parts]);
  }

  for (const [kind, subject] of Object.entries(SUBJECTS)) {
    for (const [template, namesOf] of Object.entries(EVENTS)) {
      const type = template.replace("*", kind);
      lines[`NAGIOS_${type}`] = line(type, values(namesOf(subject)));
    }
    command(`PROCESS_${kind}_CHECK_RESULT`, values([...subject, "state", "check_result"]));
    command(`SCHEDULE_${kind}_DOWNTIME`, [
      ...values([...subject, "start_time", "end_time", "fixed", "trigger_id", "duration"]),
      field("DATA", "author", "user.name"),
      field("DATA", "comment", "nagios.log.comment"),
    ]);
  }
  for (const verb of ["ENABLE", "DISABLE"]) {
    command(`${verb}_HOST_CHECK`, values(SUBJECTS.HOST));
    command(`${verb}_SVC_CHECK`, values(SUBJECTS.SERVICE));
    command(`${verb}_HOST_NOTIFICATIONS`, [value("hostname", "GREEDYDATA")]);
    command(`${verb}_HOST_SVC_NOTIFICATIONS`, [value("hostname", "GREEDYDATA")]);
    command(`${verb}_SVC_NOTIFICATIONS`, [value("hostname"), value("service", "GREEDYDATA")]);
  }
  lines.NAGIOS_TIMEPERIOD_TRANSITION = line("TIMEPERIOD_TRANSITION", values(["service", "unknown1", "unknown2"]));

  return {
    ...words,
    ...lines,
    NAGIOSTIME: r`\[${field("NUMBER", "nagios_epoch", "timestamp")}\]`,
    NAGIOSLOGLINE: `%{NAGIOSTIME} ${anyOf(...references(Object.keys(lines)))}`,
  };
}
