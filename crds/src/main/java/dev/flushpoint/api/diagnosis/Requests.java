package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Durations;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Requests from one place to one address that ended alike. No header and no body of an answer is kept.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record Requests(
        @JsonPropertyDescription("The pod as NAMESPACE/NAME, or the node. Absent for the plugin's machine.") @Nullable
        String from,

        @JsonPropertyDescription("What the address is. Absent for the plugin's machine, which does not know.")
        PodProbe.@Nullable Destination to,

        @Required @Pattern(Requests.ADDRESS) @Size(max = 64) @JsonPropertyDescription("The address and port.")
        String address,

        @JsonPropertyDescription("Where the sender's node sent them on to, if it translated the address.") @Nullable
        String backend,

        @Required @JsonPropertyDescription("How they ended.")
        Ending ending,

        @JsonPropertyDescription("The HTTP status, if one came.") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        int status,

        @JsonPropertyDescription("Whether the answer redirects to the URL that was asked for, and sets no cookie.")
        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        boolean redirectLoop,

        @JsonPropertyDescription("How many ended so.") int count,

        @JsonPropertyDescription("Their median time until the status.")
        long medianMillis,

        @JsonPropertyDescription("The server's certificate, if it showed one.") @Nullable
        Certificate certificate) {
    static final String ADDRESS = "^([0-9.]+|\\[[0-9a-f:.]+\\]):[0-9]+$";

    /** How a request ended. */
    public enum Ending {
        /** An HTTP status came. */
        Answered,
        /** The connection opened, and no request was to be sent. */
        Connected,
        /** Nothing was sent, because the address may lead to something other than the Service. */
        Withheld,
        Unreachable,
        Refused,
        ConnectTimedOut,
        TlsFailed,
        /** The connection opened, and no status came in time. */
        TimedOut,
        Closed,
        NotHttp,
        /** It failed with TLS and worked without, or the other way round. */
        OtherProtocol;

        public boolean connected() {
            return this == Answered || this == Connected || compareTo(TlsFailed) >= 0;
        }
    }

    /** A server's certificate. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Certificate(
            @Size(max = Certificate.MOST_NAMES) @JsonPropertyDescription("The first of its subject alternative names.")
            List<String> names,

            @JsonPropertyDescription("Whether one of them fits the request's host.")
            boolean fits,

            @Required @JsonPropertyDescription("Who issued it.")
            String issuer,

            @Required @JsonPropertyDescription("When it becomes valid, in seconds since 1970.")
            long notBefore,

            @Required @JsonPropertyDescription("When it expires, in seconds since 1970.")
            long notAfter,

            @JsonPropertyDescription("Whether the plugin's machine trusts its chain. Absent if that was not checked.")
            @Nullable
            Boolean trusted,

            @JsonPropertyDescription(
                    "Whether it came alone, although it says where its issuer's certificate is to be had.")
            boolean issuerLeftOut) {
        public static final int MOST_NAMES = 5;

        public Certificate {
            names = requireNonNullElse(names, List.of());
        }
    }

    public boolean worked() {
        return ending == Ending.Connected || (ending == Ending.Answered && status < 400 && !redirectLoop);
    }

    /** Whether the server asked for credentials or another method, which says nothing of its health. */
    public boolean declined() {
        return Set.of(401, 403, 405, 407).contains(status);
    }

    public boolean failed() {
        return !worked() && !declined() && ending != Ending.Withheld;
    }

    /** Whether a lost packet could have ended them so, before or behind a balancer. */
    public boolean mayBeLost() {
        return failed() && (ending != Ending.Answered || (status >= 502 && status <= 504));
    }

    /** The backend that they went to, directly or through the Service. Null if that was not seen. */
    public @Nullable String finalBackend() {
        return to == PodProbe.Destination.Backend ? address : backend;
    }

    /** Joins those that differ only in their count and time. */
    public static List<Requests> joined(List<Requests> singles) {
        Map<Requests, List<Long>> times = new LinkedHashMap<>();
        singles.forEach(one -> times.computeIfAbsent(
                        RequestsBuilder.builder(one).medianMillis(0).build(), _ -> new ArrayList<>())
                .add(one.medianMillis));
        return times.entrySet().stream()
                .map(alike -> RequestsBuilder.builder(alike.getKey())
                        .count(alike.getValue().size())
                        .medianMillis(Durations.median(alike.getValue().stream().mapToLong(millis -> millis)))
                        .build())
                .toList();
    }
}
