package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What an agent saw from inside a pod's network namespace. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PodView(
        @JsonPropertyDescription("The pod, as NAMESPACE/NAME.")
        String pod,

        @JsonPropertyDescription("Why nothing could be probed from the pod.") @Nullable
        String failure,

        @JsonPropertyDescription("One result for each address.")
        List<PodProbe> probes,

        @JsonPropertyDescription("The lookup of the Service's name. Absent if no name server answered a probe.")
        @Nullable
        Resolution name,

        @JsonPropertyDescription("The process on the node that listens at the pod's name server's address.") @Nullable
        String nodeLocalDns) {

    public PodView {
        probes = requireNonNullElse(probes, List.of());
    }

    /** A lookup with the pod's own hosts file and resolv.conf. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @RecordBuilder
    public record Resolution(
            @JsonPropertyDescription("The name as the pod's application would write it.")
            String query,

            @JsonPropertyDescription("The hosts file, or the name server and search list that were used.")
            String source,

            @JsonPropertyDescription("The answer.") NodeInspectionStatus.Lookup answer,

            @JsonPropertyDescription("Whether the Service's full name resolves, although the query did not.")
            boolean onlyFullName,

            @JsonPropertyDescription("The search domain with which the answer came.") @Nullable
            String domain,

            @JsonPropertyDescription("The resolver's ndots option.")
            int ndots,

            @JsonPropertyDescription(
                    "The C library that the container's process has loaded. Absent if that is not known, and glibc's way is then taken.")
            @Nullable
            Library library,

            @JsonPropertyDescription("The answer that the other library would get, if it differs.")
            NodeInspectionStatus.@Nullable Lookup otherLibrary,

            @JsonPropertyDescription("The queries whose timeout the lookup waited for.")
            List<Query> unanswered,

            @JsonPropertyDescription("The answer of each of the cluster DNS's pods.")
            List<Query> byDnsPod) {
        public Resolution {
            unanswered = requireNonNullElse(unanswered, List.of());
            byDnsPod = requireNonNullElse(byDnsPod, List.of());
        }
    }

    /** The two C libraries, whose resolvers differ. */
    public enum Library {
        glibc,
        musl
    }

    /** One name, asked at one server. */
    public record Query(
            @JsonPropertyDescription("The name.") String name,

            @JsonPropertyDescription("The server's address and port.")
            String server,

            @JsonPropertyDescription("The answer.") NodeInspectionStatus.Lookup answer) {}
}
