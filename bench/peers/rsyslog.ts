import { globSync } from "node:fs";
import { local, runFolder, write } from "../../test/stack/processes.ts";
import { measureProcess } from "../measure.ts";

/** Its manual's advice for throughput: large batches from a queue of its own, on several threads. */
export const TUNED =
  'queue.type="FixedArray" queue.size="100000" queue.dequeueBatchSize="10000" queue.workerThreads="3"';

/** Passes each message on as it is, which is the least that rsyslog can do with it. */
export function rsyslog({ broker, topic, front, index, settings = "" }, until) {
  const [libraries] = globSync(local("rsyslog/usr/lib/*-linux-gnu"));
  const configuration = `
    global(maxMessageSize="64k")
    module(load="imkafka")
    module(load="omelasticsearch")
    template(name="asItIs" type="string" string="%rawmsg%")
    input(type="imkafka" broker=["${broker}"] topic="${topic}" consumergroup="${index}" confParam=["auto.offset.reset=earliest"])
    action(type="omelasticsearch" server="${front.url}" searchIndex="${index}" searchType="" esVersion.major="8"
      template="asItIs" bulkmode="on" ${settings})`;
  const file = write(runFolder("bench/rsyslog.conf"), configuration);
  return measureProcess(
    [local("rsyslog/usr/sbin/rsyslogd"), "-n", "-iNONE", "-f", file, "-M", `${libraries}/rsyslog/`],
    {
      env: { LD_LIBRARY_PATH: libraries },
      until,
    },
  );
}
