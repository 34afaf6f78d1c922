package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One packet's way through one network namespace. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Passage(
        @JsonPropertyDescription("The node.") String node,

        @JsonPropertyDescription("The pod, as NAMESPACE/NAME. Absent for the node's own network.") @Nullable
        String pod,

        @JsonPropertyDescription("Request or Reply.") Direction direction,

        @JsonPropertyDescription("The interfaces, hooks and address changes, in order.")
        List<String> steps,

        @JsonPropertyDescription("Left, Delivered, Stopped or NotSeen.")
        End end,

        @JsonPropertyDescription("The interface and the route that it left by, or what the trace cannot see here.")
        @Nullable
        String detail,

        @JsonPropertyDescription("The gateway, if it left by a route to a range of addresses, and not into a tunnel.")
        @Nullable
        String gateway) {

    public Passage {
        steps = requireNonNullElse(steps, List.of());
    }

    /** Which way the packet went. */
    public enum Direction {
        Request,
        Reply
    }

    /** How a passage ended. Delivered means that it reached this namespace's TCP or UDP. */
    public enum End {
        Left,
        Delivered,
        Stopped,
        NotSeen
    }

    /** The way in one line, such as {@code Request, node worker-1: in cni0 > prerouting > forward > Stopped}. */
    public String describe() {
        return "%s, %s: %s"
                .formatted(
                        direction,
                        place(),
                        Stream.concat(steps.stream(), Stream.of(end.name())).collect(Collectors.joining(" > ")));
    }

    /** Such as {@code node worker-1} or {@code pod shop/web on worker-1}. */
    public String place() {
        return pod == null ? "node " + node : "pod " + pod + " on " + node;
    }
}
