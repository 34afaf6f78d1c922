# Every target does its own set-up. Those that start the lab need root, and use sudo.
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help demo need-root test test-kernel test-api test-slow test-options test-networks test-differential test-arm64 soak soak-watch matrix bench unit lint lab-test format crds docs dist publish images clean

MODULES := crds operator node-agent cli $(wildcard lib/*)
SOURCES := pom.xml $(MODULES:=/pom.xml) $(shell find $(wildcard $(MODULES:=/src/main))) $(wildcard cli/bin/*) scripts/images scripts/oci.sh scripts/jvm.sh scripts/runtime.sh
# The tests run inside the sealed lab, so what they switch to is fetched beforehand.
PROXY_VERSIONS := 1.29.4 1.31.4 1.33.4
IMAGES := target/images/agent.tar
# With CLUSTER=k3s, the demo and the tests tagged 'portable' run on k3s in Docker and need no root.
CLUSTER ?= lab
$(if $(filter lab k3s,$(CLUSTER)),,$(error CLUSTER is '$(CLUSTER)': write lab or k3s))
MVN := scripts/mvn
# For steps that follow a compile. Maven would often run Error Prone again on source that has not changed.
COMPILED := MVN='scripts/mvn -Dmaven.main.skip'

comma := ,
TEST_LIST = $(subst $(comma), ,$(TEST))
TEST_CLASSES = $(foreach test,$(TEST_LIST),$(firstword $(subst $(hash), ,$(test))))
hash := \#
TEST_FILES = $(wildcard $(foreach class,$(TEST_CLASSES),e2e/src/test/java/dev/flushpoint/e2e/$(subst .,/,$(class)).java))
# $(call needs,TAG): not empty if a class in TEST has that tag. The classes that TAGS filters need no more than the lab.
needs = $(if $(TAGS),,$(shell grep -l '@Tag("$(1)")' /dev/null $(TEST_FILES)))
# $(call e2e,CLUSTER,PATTERNS): runs the classes that match. The patterns are relative to the e2e package.
e2e = CLUSTER=$(1) $(MVN) -Plab -pl e2e -am test -Dsurefire.failIfNoSpecifiedTests=false \
  -Dtest='$(subst $() ,$(comma),$(subst dev.flushpoint.e2e.!,!dev.flushpoint.e2e.,$(addprefix dev.flushpoint.e2e.,$(2))))'

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 13

demo: need-root images ## Run two experiments and two diagnoses on a throw-away cluster
	@$(if $(filter lab,$(CLUSTER)),e2e/lab fetch ingress)
	@e2e/with-$(CLUSTER) -- e2e/$(CLUSTER) run -- e2e/demo

test: need-root lint ## Run the linters, the unit, kernel and API-server tests, and the lab tests tagged 'gate'
ifeq ($(CLUSTER),lab)
	@$(MAKE) $(COMPILED) TEST= unit test-kernel test-api
	@e2e/with-lab -- $(MAKE) $(COMPILED) lab-test $(if $(TEST),,TEST='*Test,slow.*Test' TAGS=gate)
else
	@$(MAKE) $(COMPILED) unit images
	@e2e/with-k3s -- $(MAKE) $(COMPILED) lab-test
endif

test-kernel: ## Run the tests that change rules and conntrack, in a network namespace
	@bash -ec 'source scripts/tools.sh; need_packages iproute2 iptables nftables conntrack ipset'
	@$(MVN) -Pkernel -pl lib/dataplane,node-agent -am test

test-api: images ## Run the operator, the plugin and parts of the agent against an API server with no nodes; TEST=apiserver.QueueTest picks some
	@$(call e2e,api,$(or $(TEST_LIST),*Test apiserver.*Test)) $(if $(TEST),,-Dgroups=api)

test-slow: images ## Run every lab test that 'make test' leaves out; TEST=slow.IpvsTest,ScopeTest picks some
ifdef TEST
	@$(if $(call needs,release),scripts/build-release)
	@e2e/with-lab $(if $(call needs,ipvs),--ipvs) -- $(MAKE) lab-test
else
	@scripts/build-release
	@# The IPVS node is emulated and would slow the other tests, so it gets a lab of its own.
	@status=0; \
	e2e/with-lab -- $(MAKE) $(COMPILED) lab-test TEST='*Test,slow.*Test,!slow.IpvsTest' SKIP_TAGS=gate,api || status=$$?; \
	e2e/with-lab --ipvs -- $(MAKE) $(COMPILED) lab-test TEST=slow.IpvsTest || status=$$?; \
	exit $$status
endif

test-options: images ## Run the main cases on each of the lab's other shapes
	@status=0; \
	for option in '--network routed' '--network vxlan' --ipv6-only --two-api-servers --cgroup-v2; do \
	  e2e/with-lab $$option -- $(MAKE) $(COMPILED) lab-test TEST=slow.MainCases || status=$$?; \
	done; \
	exit $$status

test-networks: images ## Run the cases for real CNIs, from FLUSHPOINT_CNI_DIR; CNIS=calico picks some
	@status=0; \
	for cni in $(or $(CNIS),calico flannel kube-router); do \
	  e2e/with-lab --cni $$cni -- $(MAKE) $(COMPILED) lab-test TEST='$(or $(TEST),networks.*Cases)' || status=$$?; \
	done; \
	exit $$status

test-differential: images ## Compare the agent's reading of the rules with real packets; CASES=500 a mode and SEED=1 are the defaults
	@e2e/with-lab -- $(MAKE) lab-test TEST=DifferentialTest CASES=$(or $(CASES),500)
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST=slow.IpvsCampaign

test-arm64: images ## Start the arm64 agent on an emulated arm64 kernel, and take a conntrack census there
	@scripts/images arm64
	@e2e/with-lab -- e2e/arm64

need-root:
	@[ $(CLUSTER) = k3s ] || [ "$$(id -u)" = 0 ] || command -v sudo >/dev/null || \
	{ echo "error: the lab needs root or sudo. With Docker, add CLUSTER=k3s to use k3s instead: see docs/lab.md" >&2; exit 1; }

soak: images ## Run random crash cases; CASES=100 and SEED=1 are the defaults
	@e2e/with-lab -- $(MAKE) lab-test TEST=slow.Soak

soak-watch: images ## Check that 30 minutes of churn, rollouts and load raise no alarm
	@e2e/with-lab -- $(MAKE) lab-test TEST=slow.WatchSoak

matrix: images ## Run every flush on each kube-proxy version and mode, and rewrite docs/healing.md; ROWS=ipvs picks some
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST=Matrix

bench: images ## Print each figure beside its baseline; ONLY='latency scale' picks some
	@scripts/mvn --quiet -pl node-agent -am test-compile
	@e2e/bench $(ONLY)

unit: ## Run the unit tests; needs no root
	@$(MVN) test

lint: ## Check formatting, style, shell scripts and the chart
	@scripts/lint

lab-test: ## Run the lab tests on a running lab; TEST=ScopeTest,slow.RepairTest picks some, and TAGS=gate filters them
	@$(if $(filter lab,$(CLUSTER)),e2e/lab fetch $(PROXY_VERSIONS) ingress $(if $(call needs,firewalls),firewalls))
	@$(if $(call needs,release),scripts/build-release)
	@$(if $(call needs,publish),e2e/lab fetch publish)
	@$(if $(call needs,prometheus),bash -ec 'source scripts/tools.sh; need_prometheus; cached alertmanager unpack_packages prometheus-alertmanager')
	@$(call e2e,$(CLUSTER),$(or $(TEST_LIST),*Test)) $(addprefix -Dgroups=,$(if $(filter k3s,$(CLUSTER)),portable,$(TAGS))) \
	  $(addprefix -DexcludedGroups=,$(SKIP_TAGS)) -Drows='$(ROWS)' $(addprefix -Dcases=,$(CASES)) -Dseed='$(or $(SEED),1)'

format: ## Format the Java code
	@scripts/mvn --quiet spotless:apply

crds: ## Write helm/crds from the Java types
	@scripts/mvn --quiet -pl crds -am process-classes
	@cp crds/target/crds/*.yml helm/crds/

docs: crds ## Write the manual's generated pages, and the chart's version
	@bash -ec 'source scripts/version.sh; sed -i -E "s/^(version|appVersion): .*/\1: $$VERSION/" helm/Chart.yaml'
	@scripts/mvn --quiet -pl operator -am test -Dtest='CatalogueTest,ReferenceTest,CompatibilityTest' -DwriteDocs -Dsurefire.failIfNoSpecifiedTests=false

dist: images ## Put the chart, the CRDs, the images, the plugin, an SBOM and checksums in target/dist
	@scripts/dist

publish: ## Push both images for amd64 and arm64, and the chart, to REGISTRY=registry.example.com/sre
	@scripts/publish

images: $(IMAGES) ## Build the OCI image archives in target/images, and the plugin in target/plugin
	@:

$(IMAGES): $(SOURCES)
	@echo "==> Building with Maven; the first build downloads its dependencies" >&2
	@# Maven would leave the jars of older versions there.
	@rm -rf cli/target/lib
	@$(MVN) --quiet package -Dmaven.test.skip
	@scripts/images

clean: ## Remove what was built
	@rm -rf target */target lib/*/target
