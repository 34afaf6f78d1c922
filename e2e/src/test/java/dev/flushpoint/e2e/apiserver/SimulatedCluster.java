package dev.flushpoint.e2e.apiserver;

import dev.flushpoint.e2e.lab.Lab;
import java.io.IOException;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Adds to the API server of {@code e2e/api} the lab's three Nodes, an agent's Pod for each, the {@link ScriptedAgent}
 * and the real operator. All tests share them, and each test's experiments are deleted after it.
 */
public final class SimulatedCluster implements BeforeAllCallback, AfterEachCallback {
    private static OperatorProcess operator;
    private static int operatorsStarted;

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        if (operator != null) {
            return;
        }
        startOperator();
        addNode("control", false);
        Lab.WORKERS.forEach(node -> addNode(node, true));
        ScriptedAgent agent = new ScriptedAgent();
        context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL).put(SimulatedCluster.class, (AutoCloseable)
                () -> {
                    agent.close();
                    operator.close();
                });
        operator.awaitLeadership();
    }

    /** The operator that was started last. */
    public static OperatorProcess operator() {
        return operator;
    }

    /** Starts another replica. The caller must end the earlier one. */
    public static OperatorProcess startOperator() throws IOException {
        operator = OperatorProcess.start("operator-" + ++operatorsStarted);
        return operator;
    }

    private static void addNode(String name, boolean optedIn) {
        Lab.kubectlWith("""
                apiVersion: v1
                kind: Node
                metadata: {name: %1$s, labels: {kubernetes.io/os: linux, flushpoint.dev/allow-faults: "%2$s"}}
                status: {conditions: [{type: Ready, status: "True"}]}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: agent-%1$s, namespace: flushpoint, labels: {app.kubernetes.io/component: agent}}
                spec: {nodeName: %1$s, serviceAccountName: flushpoint-agent, containers: [{name: agent, image: never-pulled}]}
                """.formatted(name, optedIn), "create", "-f", "-").ok();
    }

    @Override
    public void afterEach(ExtensionContext context) {
        if (context.getExecutionException().isPresent()) {
            System.err.println(
                    Lab.kubectl("get", "flushpoint,noderuns", "-o", "yaml").output());
        }
        Lab.deleteExperiments();
    }
}
