# Naming the shell makes older versions of make look programs up on the PATH below.
SHELL := bash
export PATH := $(CURDIR)/.local/node/bin:$(CURDIR)/.local/hadoop-java/lib/jvm/bin:$(PATH)

tools = $(foreach name,$(1),.local/$(name)/.installed)
STACK := $(call tools,java hadoop-java kubernetes opensearch elasticsearch hdfs postgres mysql kafka rabbitmq spark kerberos)
STACK += $(call tools,seaweedfs azurite embeddings table-writers)
# kafkajs, which asks whether the broker is up, sets a timer in the past.
STACK_NODE := node --disable-warning=TimeoutNegativeWarning
FURTHER_SERVERS := $(call tools,debezium debezium-mysql avro-converter schema-registry serializers hive3 mariadb)
FURTHER_SERVERS += $(call tools,table-formats s3a hive-driver pgbouncer pgvector locales opensearch-knn)
REAL_NODE := $(call tools,containerd coredns network-policies argocd)
CHECKERS := $(call tools,promtool lua actionlint)
FROM_MAVEN := $(call tools,elasticsearch schema-registry opensearch-knn $(basename $(notdir $(wildcard test/stack/maven/*.xml))))

.PHONY: tools build lint format generate test test-full test-release test-real real-up real-down chaos life-cycle random-sql random-tables fuzz bench demo up down

build: node_modules/.package-lock.json
	npm run --silent build

tools: $(STACK) $(CHECKERS)

lint: node_modules/.package-lock.json
	npm run --silent lint

format: node_modules/.package-lock.json
	npm run --silent format

generate: node_modules/.package-lock.json $(call tools,kubernetes)
	npm run --silent generate

# `make test ARGS=test/unit` runs a part. A stack that `make up` started is used and left up.
test: build $(STACK) $(CHECKERS)
	npm test -- $(ARGS)

# Adds what is too long for every commit: test/long, and the cases that tests mark with `inFullSuite`.
test-full: build $(STACK) $(CHECKERS) $(FURTHER_SERVERS)
	FULL_SUITE=1 npm test -- $(ARGS)

# Builds the image and installs the package, as a release would. It needs root, buildah and debootstrap.
test-release: build $(STACK)
	npm test -- --config test/release/vitest.config.js $(ARGS)

# Runs the image on a one-node Kubernetes. It needs what test-release does, and x86-64, cgroup v1, iproute2 and iptables.
test-real: build $(STACK) $(REAL_NODE)
	node test/real/main.ts test $(ARGS)

# Leaves that node up, so that test-real only swaps in the new build.
real-up: build $(STACK) $(REAL_NODE)
	node test/real/main.ts up

real-down: $(call tools,node)
	node test/real/main.ts down

chaos: build $(STACK)
	CHAOS_FAULTS=$${CHAOS_FAULTS:-1000} npm test -- --project chaos

life-cycle: build $(STACK)
	LIFE_CYCLE_SCENARIOS=$${LIFE_CYCLE_SCENARIOS:-2000} npm test -- --project life-cycle

random-sql: build $(STACK) $(call tools,mariadb)
	FULL_SUITE=1 RANDOM_SQL_TRANSACTIONS=$${RANDOM_SQL_TRANSACTIONS:-10000} npm test -- test/integration/sql-log-random.test.ts

random-tables: build $(STACK) $(call tools,table-formats)
	FULL_SUITE=1 TABLES_STEPS=$${TABLES_STEPS:-100} npm test -- test/long/table-series.test.ts

fuzz: node_modules/.package-lock.json
	node test/fuzz/main.ts $(ARGS)

bench: build $(STACK) $(call tools,table-formats debezium schema-registry duckdb es-hadoop redis rsyslog pgsync)
	STACK_TUNED=1 $(STACK_NODE) bench/main.ts $(ARGS)

demo:
	$(MAKE) --no-print-directory --jobs build $(call tools,hadoop-java kubernetes opensearch hdfs)
	$(STACK_NODE) scripts/demo.ts

up: build $(STACK)
	$(STACK_NODE) test/stack/main.ts up

down: $(call tools,node)
	node test/stack/main.ts down

node_modules/.package-lock.json: package-lock.json | $(call tools,node)
	npm ci --ignore-scripts

$(call tools,hadoop-java): | $(call tools,java)
$(FROM_MAVEN): | $(call tools,hadoop-java maven)

# Tried twice, since a download can fail once.
.local/%/.installed:
	scripts/install-tool.sh $* || scripts/install-tool.sh $*
