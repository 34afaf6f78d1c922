package dev.flushpoint.e2e.networks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RealCni;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The pods of {@link ClientPods}, and curl in them as the judge. After each test they all reach their Services again.
 */
final class CniLab implements BeforeAllCallback, AfterEachCallback, AfterAllCallback {
    static final RealCni CNI = RealCni.ofLab();

    static boolean works(String node, String service) {
        return ClientPods.downloads(node, ClientPods.pid(node, "client"), service);
    }

    static void awaitWorking(String node, String service, boolean expected) {
        Lab.eventually(() -> assertThat(works(node, service))
                .as("curl to %s from %s", service, node)
                .isEqualTo(expected));
    }

    static String from(String node, String service) {
        return "shop/%s --from %s".formatted(service, ClientPods.client(node));
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        ClientPods.create();
    }

    @Override
    public void afterEach(ExtensionContext context) {
        Lab.deleteExperiments();
        Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "networkpolicies", "--all")
                .ok();
        if (CNI == RealCni.CALICO) {
            Lab.kubectl(
                            "-n",
                            TestApp.NAMESPACE,
                            "delete",
                            "networkpolicies.crd.projectcalico.org,globalnetworkpolicies",
                            "--all")
                    .ok();
        }
        Lab.WORKERS.forEach(node ->
                List.of("far", "hosted", ClientPods.near(node)).forEach(service -> awaitWorking(node, service, true)));
        Watch.all().forEach(watch -> watch.awaitInSync().awaitReachable());
    }

    @Override
    public void afterAll(ExtensionContext context) {
        TestApp.clear();
    }
}
