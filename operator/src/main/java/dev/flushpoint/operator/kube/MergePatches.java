package dev.flushpoint.operator.kube;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;

/** Builds JSON merge patches. A merge patch carries no resourceVersion, so it cannot fail with a conflict. */
public final class MergePatches {
    private MergePatches() {}

    /** @param metadata the JSON pointer of the metadata that gets the annotation */
    public static String annotation(String metadata, String key, String value) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.withObject(metadata + "/annotations").put(key, value);
        return patch.toString();
    }

    public static <T extends HasMetadata> T annotate(KubernetesClient client, T object, String key, String value) {
        return client.resource(object)
                .patch(PatchContext.of(PatchType.JSON_MERGE), annotation("/metadata", key, value));
    }
}
