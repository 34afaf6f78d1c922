package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.diagnosis.NodeInspection;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.time.Duration;
import java.util.List;

/**
 * One line that the plugin sends to the agent image's tool, which has no access to the API server.
 *
 * @param nodes the node that the tool runs on, and others
 * @param inspections all of the diagnosis's, with the other nodes' statuses
 */
public record ToolInput(
        List<Service> services, List<EndpointSlice> slices, List<Node> nodes, List<NodeInspection> inspections) {
    /** The command that starts the tool in the agent's image. A verb and the node's name follow. */
    public static final List<String> COMMAND = List.of("/opt/java/bin/java", "@/opt/node-tool");

    /** The tool ends when it has had no line for this long, as after the plugin was killed. */
    public static final Duration LONGEST_SILENCE = Duration.ofSeconds(30);

    public static final ToolInput EMPTY = new ToolInput(List.of(), List.of(), List.of(), List.of());
}
