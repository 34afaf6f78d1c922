package dev.flushpoint.cli.base;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Listable;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Requests to the API server that may give nothing. */
public final class Reads {
    private Reads() {}

    /** Empty if there is no such object. A name that is not valid is not sent. */
    public static <T extends HasMetadata> Optional<T> named(KubernetesClient client, Class<T> type, String name) {
        return Names.valid(name)
                ? Optional.ofNullable(client.resources(type).withName(name).get())
                : Optional.empty();
    }

    /** Empty if the user may not make the request, or it finds no object. */
    public static <T> Optional<T> ifAllowed(Supplier<T> request) {
        try {
            return Optional.ofNullable(request.get());
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            return Optional.empty();
        }
    }

    /** Absent if the user may not list them. */
    public static <T extends HasMetadata> Optional<List<T>> listIfAllowed(
            Listable<? extends KubernetesResourceList<T>> objects) {
        return ifAllowed(() -> objects.list().getItems());
    }

    /** Empty if the request fails for any reason. */
    static <T> Optional<T> ifReadable(Supplier<T> request) {
        try {
            return Optional.ofNullable(request.get());
        } catch (KubernetesClientException e) {
            return Optional.empty();
        }
    }
}
