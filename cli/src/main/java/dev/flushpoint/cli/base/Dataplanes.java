package dev.flushpoint.cli.base;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Reads the NodeDataplanes, and believes none whose agent has stopped reporting. */
public final class Dataplanes {
    private Dataplanes() {}

    /** A Linux node that has no NodeDataplane is listed with an empty status, for a user who may list Nodes. */
    public static List<NodeDataplane> read(KubernetesClient client) {
        Instant now = Instant.now();
        Optional<Set<String>> readyAgents = ifAllowed(() -> client
                .pods()
                .inAnyNamespace()
                .withLabels(Map.of("app.kubernetes.io/name", "flushpoint", "app.kubernetes.io/component", "agent"))
                .list()
                .getItems()
                .stream()
                .filter(Readiness::isPodReady)
                .map(pod -> pod.getMetadata().getName())
                .collect(Collectors.toSet()));
        Map<String, NodeDataplane> byNode = new TreeMap<>();
        for (NodeDataplane dataplane :
                client.resources(NodeDataplane.class).list().getItems()) {
            DataplaneStatus status = dataplane.getStatus().asOf(now);
            String pod = status.agentPod();
            boolean away = pod != null
                    && readyAgents.filter(ready -> !ready.contains(pod)).isPresent()
                    && status.conditions().stream()
                            .anyMatch(condition -> condition.status() != Condition.Status.Unknown);
            dataplane.setStatus(
                    away
                            ? status.unknown(
                                    Reason.AgentAway,
                                    "The agent %s is gone or not Ready, so nothing is checked.".formatted(pod),
                                    now)
                            : status);
            byNode.put(dataplane.getMetadata().getName(), dataplane);
        }
        ifAllowed(() -> client.nodes()
                        .withLabelNotIn("kubernetes.io/os", "windows")
                        .list()
                        .getItems())
                .orElse(List.of())
                .forEach(node -> byNode.computeIfAbsent(node.getMetadata().getName(), Dataplanes::unwatched));
        return List.copyOf(byNode.values());
    }

    /** FAILED if a condition is false, and otherwise OTHER unless all are true. */
    public static ExitCode health(NodeDataplane node) {
        return switch (node.getStatus().conditions().stream()
                .map(Condition::status)
                .min(Comparator.naturalOrder())
                .orElse(Condition.Status.Unknown)) {
            case False -> ExitCode.FAILED;
            case Unknown -> ExitCode.OTHER;
            case True -> ExitCode.GOOD;
        };
    }

    private static NodeDataplane unwatched(String node) {
        NodeDataplane empty = new NodeDataplane();
        empty.getMetadata().setName(node);
        return empty;
    }

    /** Empty if the user may not make the request. */
    public static <T> Optional<T> ifAllowed(Supplier<T> request) {
        try {
            return Optional.of(request.get());
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            return Optional.empty();
        }
    }
}
