package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads pods for a diagnosis. */
final class PodReader {
    private final KubernetesClient client;
    private final OptionalReads reads;
    private final Map<String, String> handlers = new HashMap<>();

    PodReader(KubernetesClient client, OptionalReads reads) {
        this.client = client;
        this.reads = reads;
    }

    /** The pods that have not ended. Evicted ones can outnumber them, so the API server leaves those out. */
    List<Pod> running(String check, String namespace, Map<String, String> labels, int most) {
        var pods = client.pods()
                .inNamespace(namespace)
                .withLabels(labels)
                .withoutField("status.phase", "Succeeded")
                .withoutField("status.phase", "Failed");
        return reads.list(check, "pods", most, pods).stream()
                .map(this::withHandler)
                .toList();
    }

    /** Null if there is none of that name. */
    @Nullable
    Pod named(String namespace, String name) {
        Pod pod = Names.valid(namespace) && Names.valid(name)
                ? client.pods().inNamespace(namespace).withName(name).get()
                : null;
        return pod == null ? null : withHandler(pod);
    }

    /** A RuntimeClass can have any name, and only its handler tells whether its pods run in a sandbox. */
    private Pod withHandler(Pod pod) {
        String runtime = pod.getSpec().getRuntimeClassName();
        if (runtime != null) {
            pod.getSpec().setRuntimeClassName(handlers.computeIfAbsent(runtime, this::handler));
        }
        return pod;
    }

    private String handler(String runtime) {
        return reads.find(
                        "RuntimeClass",
                        "the RuntimeClasses",
                        client.resources(RuntimeClass.class).withName(runtime))
                .map(RuntimeClass::getHandler)
                .orElse(runtime);
    }
}
