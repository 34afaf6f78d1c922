package dev.flushpoint.operator.kube;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.quarkus.kubernetes.client.KubernetesClientObjectMapperCustomizer;
import jakarta.inject.Singleton;

/**
 * Keeps managedFields, often the larger part of an object, out of the caches. The API server keeps them through an
 * update that has none.
 */
@Singleton
public final class NoManagedFields implements KubernetesClientObjectMapperCustomizer {
    @JsonIgnoreProperties("managedFields")
    private interface Metadata {}

    @Override
    public void customize(ObjectMapper mapper) {
        mapper.addMixIn(ObjectMeta.class, Metadata.class);
    }
}
