// The logs of Java and Ruby programs, and of databases.
import { spaced } from "./basic.ts";
import { anyOf, type Definitions, type Naming, optional, orDash, r } from "./naming.ts";

const IDENTIFIER = r`[[:alpha:]_$][\w$]*`;

export function java({ field, count, pick }: Naming): Definitions {
  const className = field("JAVACLASS", "class", "java.log.origin.class.name");
  const method = field("JAVAMETHOD", "method", "log.origin.function");
  const level = field("LOGLEVEL", "level", "log.level");
  const message = field("JAVALOGMESSAGE", "logmessage", "message");
  return {
    JAVACLASS: r`${IDENTIFIER}(?:\.${IDENTIFIER})*`,
    JAVAMETHOD: `${IDENTIFIER}|<init>|<clinit>`,
    JAVAFILE: r`[\w $.-]+`,
    JAVATHREAD: r`[[:upper:]]{2}-Processor\d+`,
    JAVALOGMESSAGE: ".*",
    JAVASTACKTRACEPART:
      r`\s*at ${className}\.${method}\(${field("JAVAFILE", "file", "log.origin.file.name")}` +
      r`${optional(`:${count("line", "log.origin.file.line")}`)}\)`,
    MAVEN_VERSION: r`(?:\d+\.){0,2}(?:\d+|\*)(?:[-.](?:SNAPSHOT|RELEASE))?`,

    CATALINA7_DATESTAMP: `${spaced("MONTH MONTHDAY, YEAR TIME")} [AP]M`,
    CATALINA8_DATESTAMP: spaced("MONTHDAY-MONTH-YEAR TIME"),
    TOMCATLEGACY_DATESTAMP: `${spaced("YEAR-MONTHNUM-MONTHDAY TIME")}(?: %{ISO8601_TIMEZONE})?`,
    CATALINA_DATESTAMP: pick("", "%{CATALINA8_DATESTAMP}|") + "%{CATALINA7_DATESTAMP}",
    TOMCAT_DATESTAMP: pick("", "%{CATALINA_DATESTAMP}|") + "%{TOMCATLEGACY_DATESTAMP}",
    CATALINA7_LOG: `%{CATALINA7_DATESTAMP:timestamp} ${className}${pick("", r`(?: ${method})?\s*(?:${level}:)?`)} ${message}`,
    CATALINA8_LOG:
      r`%{CATALINA8_DATESTAMP:timestamp} ${level} \[${field("DATA", "thread", "java.log.origin.thread.name")}\] ` +
      r`${className}\.${method}? ${message}`,
    TOMCATLEGACY_LOG: ["%{TOMCATLEGACY_DATESTAMP:timestamp}", level, `${className} - ${message}`].join(r` \| `),
    TOMCAT7_LOG: "%{CATALINA7_LOG}",
    TOMCAT8_LOG: "%{CATALINA8_LOG}",
    CATALINALOG: pick("", "%{CATALINA8_LOG}|") + "%{CATALINA7_LOG}",
    TOMCATLOG: pick("", "%{CATALINALOG}|") + "%{TOMCATLEGACY_LOG}",
  };
}

export function ruby({ field, count }: Naming): Definitions {
  const stamp = r`, \[%{TIMESTAMP_ISO8601:timestamp} #${count("pid", "process.pid")}\]\s*`;
  const own = (pattern: string, legacy: string, ecs: string): string => field(pattern, legacy, `rails.${ecs}`);
  const time = (legacy: string, ecs: string): string => `${own("NUMBER", legacy, `request.duration.${ecs}:float`)}ms`;
  return {
    RUBY_LOGLEVEL: "DEBUG|INFO|WARN|ERROR|FATAL",
    RUBY_LOGGER:
      `[DIWEF]${stamp}${field("RUBY_LOGLEVEL", "loglevel", "log.level")} -- +` +
      `${field("DATA", "progname", "process.name")}: (?<message>.*)`,
    MCOLLECTIVE: `.${stamp}${field("LOGLEVEL", "event_level", "log.level")}`,
    MCOLLECTIVEAUDIT: "%{TIMESTAMP_ISO8601:timestamp}:",

    RUUID: "[[:xdigit:]]{32}",
    RCONTROLLER: `${own("[^#]+", "controller", "controller.class")}#${own(r`\w+`, "action", "controller.action")}`,
    RAILS3HEAD:
      `Started ${field("WORD", "verb", "http.request.method")} "${field("URIPATHPARAM", "request", "url.original")}" ` +
      `for ${field("IPORHOST", "clientip", "source.address")} ` +
      `at (?<timestamp>${spaced("YEAR-MONTHNUM-MONTHDAY TIME ISO8601_TIMEZONE")})`,
    RPROCESSING:
      r`\W*Processing by %{RCONTROLLER} as ${own("NOTSPACE", "format", "request.format")}` +
      optional(r`\W*Parameters: \{${own("DATA", "params", "request.params")}\}\W*`),
    RAILS3PROFILE: optional(
      r`\(${optional(r`Views: ${time("viewms", "view")} \| `)}ActiveRecord: ${time("activerecordms", "active_record")}`,
    ),
    RAILS3FOOT: `Completed ${field("POSINT", "response", "http.response.status_code:int")}.*? in ${time("totalms", "total")} %{RAILS3PROFILE}.*`,
    RAILS3: `%{RAILS3HEAD}%{RPROCESSING}?${own(r`(?:[^\n]*\n)*`, "context", "request.explain.original")}%{RAILS3FOOT}?`,
  };
}

export function databases({ field, count, pick }: Naming): Definitions {
  const mongo = (pattern: string, legacy: string, ecs = legacy): string => field(pattern, legacy, `mongodb.${ecs}`);
  const counter = (name: string): string => `${name}:${mongo("NONNEGINT", name, `profile.${name}:int`)}`;
  const pid = field("POSINT", "pid", "process.pid:int");
  const component = mongo("MONGO3_COMPONENT", "component");
  return {
    MONGO_LOG: r`%{SYSLOGTIMESTAMP:timestamp} \[${mongo("WORD", "component")}\] (?<message>.*)`,
    MONGO_WORDDASH: r`\b[-\w]+\b`,
    MONGO_QUERY: r`\{ .* \}(?= ntoreturn:)`,
    MONGO_SLOWQUERY: [
      mongo("WORD", "", "profile.op"),
      r`${mongo("MONGO_WORDDASH", "database")}\.${mongo("MONGO_WORDDASH", "collection")}`,
      r`\w+: ${mongo("MONGO_QUERY", "query", "query.original")}`,
      counter("ntoreturn"),
      counter("ntoskip"),
      `${counter("nscanned")}.*?`,
      `${counter("nreturned")}.*?`,
      `${mongo("INT", "duration", "profile.duration:int")}ms`,
    ].join(" "),
    MONGO3_SEVERITY: r`\w`,
    MONGO3_COMPONENT: pick(orDash("%{WORD}"), "%{WORD}"),
    MONGO3_LOG:
      `%{TIMESTAMP_ISO8601:timestamp} ${field("MONGO3_SEVERITY", "severity", "log.level")} ${anyOf(component, "-")}` +
      r`\s*${optional(r`\[${mongo("DATA", "context")}\]`)} (?<message>.*)`,

    POSTGRESQL: [
      "%{DATESTAMP:timestamp}",
      field("TZ", "", "event.timezone"),
      field("DATA", "user_id", "user.name"),
      field("GREEDYDATA", "connection_id", "postgresql.log.connection_id"),
      pid,
    ].join(" "),

    REDISTIMESTAMP: spaced("MONTHDAY MONTH TIME"),
    REDISLOG: r`\[${pid}\] %{REDISTIMESTAMP:timestamp} \*${pick(" ", "")}`,
    REDISMONLOG:
      r`%{NUMBER:timestamp} \[${field("INT", "database", "redis.database.id")} ` +
      r`${field("IP", "client", "client.ip")}:${count("port", "client.port")}\] ` +
      r`"${field("WORD", "command", "redis.command.name")}"\s?${field("GREEDYDATA", "params", "redis.command.args")}`,
  };
}
