package dev.flushpoint.diagnosis.run;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Listable;
import io.fabric8.kubernetes.client.dsl.MixedOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.net.HttpURLConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads what only one check needs. That check is left out if the user lacks the right, or if a list is too long. */
final class OptionalReads {
    /** The most objects of one kind that a diagnosis holds in memory. */
    static final int MOST = 2_000;

    private static final long PAGE = 250;
    private static final String OTHER_NAMESPACES = "Other namespaces";

    private final boolean mayBeDenied;
    private final Map<String, String> denied = new HashMap<>();

    /** @param mayBeDenied false for the operator, for which a missing right is an error of the install */
    OptionalReads(boolean mayBeDenied) {
        this.mayBeDenied = mayBeDenied;
    }

    /** @param what as in "you may not read the IngressClasses" */
    <T> T read(String check, String what, Supplier<T> request, T ifDenied) {
        try {
            return request.get();
        } catch (KubernetesClientException e) {
            if (!mayBeDenied || e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            denied.putIfAbsent(check, "you may not read " + what);
            return ifDenied;
        }
    }

    /** Empty if the object does not exist, or may not be read. */
    <T> Optional<T> find(String check, String what, Resource<T> object) {
        return read(check, what, () -> Optional.ofNullable(object.get()), Optional.empty());
    }

    /**
     * Reads a list in pages. If it has more than the most objects, the first ones are returned and the check is left
     * out.
     */
    <T extends HasMetadata> List<T> list(
            String check, String what, int most, Listable<? extends KubernetesResourceList<T>> source) {
        return atMost(check, what, most, pages(source));
    }

    <T> List<T> atMost(String check, String what, int most, Stream<T> objects) {
        List<T> all = objects.limit(most + 1L).toList();
        if (all.size() > most) {
            denied.putIfAbsent(
                    check, "there are more than %d %s, which is the most that a diagnosis reads".formatted(most, what));
        }
        return all;
    }

    /** Each page is read when it is needed, so that a search holds only what it keeps. */
    static <T extends HasMetadata> Stream<T> pages(Listable<? extends KubernetesResourceList<T>> source) {
        ListOptionsBuilder options = new ListOptionsBuilder().withLimit(PAGE);
        return Stream.<Optional<KubernetesResourceList<T>>>iterate(
                        Optional.of(source.list(options.build())),
                        Optional::isPresent,
                        page -> page.map(read -> read.getMetadata().getContinue())
                                .filter(next -> !next.isEmpty())
                                .map(next ->
                                        source.list(options.withContinue(next).build())))
                .flatMap(page -> page.orElseThrow().getItems().stream());
    }

    /** The objects of every namespace or, for a user who may not list those, of one. */
    <T extends HasMetadata, L extends KubernetesResourceList<T>> Stream<T> everywhere(
            String namespace, MixedOperation<T, L, ?> kind) {
        return read(
                        OTHER_NAMESPACES,
                        "other namespaces",
                        () -> Optional.of(pages(kind.inAnyNamespace())),
                        Optional.<Stream<T>>empty())
                .orElseGet(() -> pages(kind.inNamespace(namespace)));
    }

    boolean ownNamespaceOnly() {
        return denied.containsKey(OTHER_NAMESPACES);
    }

    /** By check, why it cannot run. */
    Map<String, String> denied() {
        return denied;
    }
}
