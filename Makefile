# Every target does its own set-up. Those that start the lab need root, and use sudo.
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help demo test test-slow soak matrix bench unit lint lab-test format crds docs dist images clean

MODULES := crds cluster dataplane diagnosis echo operator node-agent cli
SOURCES := pom.xml $(MODULES:=/pom.xml) $(shell find $(wildcard $(MODULES:=/src/main))) $(wildcard cli/bin/*) scripts/images scripts/oci.sh scripts/jvm.sh
# The tests run inside the sealed lab, so what they switch to is fetched beforehand.
PROXY_VERSIONS := 1.29.4 1.31.4 1.33.4
IMAGES := target/images/agent.tar
# The lab needs root, or sudo. Without either, and with Docker, the demo and the portable tests run on k3s.
CLUSTER ?= $(shell if [ "$$(id -u)" != 0 ] && ! command -v sudo >/dev/null && command -v docker >/dev/null; then echo k3s; else echo lab; fi)
$(if $(filter lab k3s,$(CLUSTER)),,$(error CLUSTER is '$(CLUSTER)': write lab or k3s))

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

demo: images ## Run two experiments on a throw-away cluster
	@e2e/with-$(CLUSTER) -- e2e/$(CLUSTER) run -- e2e/demo

test: lint unit images ## Run the linters, the unit tests and the lab tests
	@e2e/with-$(CLUSTER) -- $(MAKE) lab-test

test-slow: images ## Run the crash campaign, the churn, the repair and IPVS; TEST=slow.IpvsTest picks some
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST='$(or $(TEST),slow.*Test)'

soak: images ## Run random crash cases; CASES=100 and SEED=1 are the defaults
	@e2e/with-lab -- $(MAKE) lab-test TEST=slow.Soak

matrix: images ## Run every flush on each kube-proxy version and mode, and rewrite docs/healing.md; ROWS=ipvs picks some
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST=Matrix

bench: images ## Print each figure beside its baseline; ONLY='latency scale' picks some
	@scripts/mvn --quiet -pl node-agent -am test-compile
	@e2e/bench $(ONLY)

unit: ## Run the unit tests; needs no root
	@scripts/mvn test

lint: ## Check formatting, style, shell scripts and the chart
	@scripts/lint

lab-test: ## Run the lab tests on a running lab; TEST=ScopeTest picks some
	@$(if $(filter lab,$(CLUSTER)),e2e/lab fetch $(PROXY_VERSIONS))
	@CLUSTER=$(CLUSTER) scripts/mvn -Plab $(if $(filter k3s,$(CLUSTER)),-Dgroups=portable) -pl e2e -am test -Dtest='$(or $(TEST:%=dev.flushpoint.e2e.%),dev.flushpoint.e2e.*Test)' -Drows='$(ROWS)' -Dcases='$(or $(CASES),100)' -Dseed='$(or $(SEED),1)' -Dsurefire.failIfNoSpecifiedTests=false

format: ## Format the Java code
	@scripts/mvn --quiet spotless:apply

crds: ## Write helm/crds from the Java types
	@scripts/mvn --quiet -pl crds -am process-classes
	@cp crds/target/crds/*.yml helm/crds/

docs: crds ## Write the manual's generated pages
	@scripts/mvn --quiet -pl operator -am test -Dtest='CatalogueTest,ReferenceTest,CompatibilityTest' -DwriteDocs -Dsurefire.failIfNoSpecifiedTests=false

dist: images ## Put the chart, the CRDs, the images, the plugin, an SBOM and checksums in target/dist
	@scripts/dist

images: $(IMAGES) ## Build the OCI image archives in target/images, and the plugin in target/plugin
	@:

$(IMAGES): $(SOURCES)
	@echo "==> Building with Maven; the first build downloads its dependencies" >&2
	@scripts/mvn --quiet package -Dmaven.test.skip
	@scripts/images

clean: ## Remove what was built
	@rm -rf target */target
