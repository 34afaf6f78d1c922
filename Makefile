# Every target does its own set-up. Those that start the lab need root, and use sudo.
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help demo test test-slow soak matrix bench unit lint lab-test format crds docs images clean

MODULES := crds cluster echo operator node-agent
SOURCES := pom.xml $(MODULES:=/pom.xml) $(shell find $(MODULES:=/src/main)) scripts/images scripts/oci.sh
# The tests run inside the sealed lab, so what they switch to is fetched beforehand.
PROXY_VERSIONS := 1.29.4 1.31.4 1.33.4
IMAGES := target/images/agent.tar

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

demo: images ## Run two experiments on a throw-away cluster
	@e2e/with-lab -- e2e/lab run -- e2e/demo

test: lint unit images ## Run the linters, the unit tests and the lab tests
	@e2e/with-lab -- $(MAKE) lab-test

test-slow: images ## Run the crash campaign and the tests that need the IPVS machine
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST='slow.*Test'

soak: images ## Run random crash cases; CASES=100 and SEED=1 are the defaults
	@e2e/with-lab -- $(MAKE) lab-test TEST=slow.Soak

matrix: images ## Run every flush on each kube-proxy version and mode, and rewrite docs/healing.md; ROWS=ipvs picks some
	@e2e/with-lab --ipvs -- $(MAKE) lab-test TEST=Matrix

bench: images ## Time the conntrack fill beside the conntrack tool
	@scripts/mvn --quiet -pl node-agent -am test-compile
	@e2e/bench

unit: ## Run the unit tests; needs no root
	@scripts/mvn test

lint: ## Check formatting, style, shell scripts and the chart
	@scripts/lint

lab-test: ## Run the lab tests on a running lab; TEST=ScopeTest picks some
	@e2e/lab fetch $(PROXY_VERSIONS)
	@scripts/mvn -Plab -pl e2e -am test -Dtest='$(or $(TEST:%=dev.flushpoint.e2e.%),dev.flushpoint.e2e.*Test)' -Drows='$(ROWS)' -Dcases='$(or $(CASES),100)' -Dseed='$(or $(SEED),1)' -Dsurefire.failIfNoSpecifiedTests=false

format: ## Format the Java code
	@scripts/mvn --quiet spotless:apply

crds: ## Write helm/crds from the Java types
	@scripts/mvn --quiet -pl crds -am process-classes
	@cp crds/target/crds/*.yml helm/crds/

docs: crds ## Write the manual's generated pages
	@scripts/mvn --quiet -pl operator -am test -Dtest='CatalogueTest,ReferenceTest' -DwriteDocs -Dsurefire.failIfNoSpecifiedTests=false

images: $(IMAGES) ## Build the OCI image archives in target/images
	@:

$(IMAGES): $(SOURCES)
	@echo "==> Building with Maven; the first build downloads its dependencies" >&2
	@scripts/mvn --quiet package -Dmaven.test.skip
	@scripts/images

clean: ## Remove what was built
	@rm -rf target */target
