package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** What must hold after every test, whatever it did: the nodes are clean, and its resources can be deleted. */
public final class CleanNodes implements BeforeEachCallback, AfterEachCallback {
    private final Map<String, Kernel> before = new ConcurrentHashMap<>();

    @Override
    public void beforeEach(ExtensionContext context) {
        Lab.WORKERS.parallelStream().forEach(node -> before.put(node, Kernel.settled(node)));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        boolean verified = false;
        try {
            if (context.getExecutionException().isPresent()) {
                System.err.println(
                        Lab.kubectl("get", "flushpoint,noderuns", "-o", "yaml").output());
            } else {
                Lab.WORKERS.parallelStream().forEach(this::assertClean);
                verified = true;
            }
        } finally {
            Lab.deleteExperiments();
            Lab.API
                    .services()
                    .inNamespace(Lab.NAMESPACE)
                    .withLabel(Services.LABEL)
                    .delete();
            Lab.runUsualProxy(verified);
        }
        Lab.eventually(() -> {
            assertThat(Lab.pods("probe")).isEmpty();
            assertThat(Lab.API
                            .discovery()
                            .v1()
                            .endpointSlices()
                            .inNamespace(Lab.NAMESPACE)
                            .withLabel(Services.LABEL)
                            .list()
                            .getItems())
                    .isEmpty();
        });
    }

    private void assertClean(String node) {
        Kernel now = Kernel.settled(node);
        boolean sameProxy = !(Lab.proxyReplaced() && node.equals(Lab.NFTABLES));
        assertThat(now.foreign(sameProxy))
                .as("foreign rules on %s", node)
                .containsExactlyElementsOf(before.get(node).foreign(sameProxy));
        assertThat(Services.answers(node, Lab.ECHO)).as("traffic from %s", node).isTrue();
        assertThat(Pressure.fillerEntries(node)).isZero();
        assertThat(Lab.on(node, "ls", "/run/flushpoint").ok()).doesNotContain("journal");
        Lab.eventually(
                () -> assertThat(Lab.on(node, "pgrep", "--full", Lab.SWITCH).output())
                        .as("dead man's switches on %s", node)
                        .isEmpty());
    }
}
