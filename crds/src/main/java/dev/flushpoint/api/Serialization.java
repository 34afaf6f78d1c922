package dev.flushpoint.api;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;

/** Reads and writes Flushpoint's resources as JSON and YAML. */
public final class Serialization {
    private Serialization() {}

    /** Ignores unknown fields: during an upgrade or after a rollback, a later release has written the resource. */
    public static KubernetesSerialization lenient() {
        return new KubernetesSerialization(
                new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES), true);
    }
}
