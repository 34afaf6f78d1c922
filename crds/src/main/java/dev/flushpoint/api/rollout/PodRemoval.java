package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The removal of one pod from a Service, timed by one node's own clock. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PodRemoval(
        @JsonPropertyDescription("The pod.") String pod,

        @JsonPropertyDescription("From the first pod's EndpointSlice change to this pod's.")
        long sliceChangedMillis,

        @JsonPropertyDescription("From the pod's EndpointSlice change until the node's rules no longer led to the pod.")
        @Nullable
        Long ruleRemovedMillis,

        @JsonPropertyDescription(
                "From the pod's EndpointSlice change until the pod's own address stopped answering. It can be negative.")
        @Nullable
        Long stoppedAnsweringMillis,

        @JsonPropertyDescription("For a UDP port, how long established flows stayed on the pod.") @Nullable
        UdpStay udp) {}
