package dev.flushpoint.agent.services;

import com.google.common.base.Strings;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The Services or EndpointSlices that kube-proxy reads, by {@code namespace/name}, compacted page by page. */
public record PagedList<C>(Map<String, C> items, String resourceVersion) {
    static final String HEADLESS = "service.kubernetes.io/headless";
    static final String OTHER_PROXY = "service.kubernetes.io/service-proxy-name";

    static final long PAGE = 500;

    /** The label for which every version of kube-proxy ignores an object of this kind. */
    public static String ignoredWith(Class<? extends HasMetadata> kind) {
        return kind == Service.class ? OTHER_PROXY : HEADLESS;
    }

    public static <T extends HasMetadata, C> PagedList<C> of(
            KubernetesClient client, Class<T> kind, Function<T, C> compact) {
        Map<String, C> items = new HashMap<>();
        ListMeta last = new ListMeta();
        try {
            do {
                KubernetesResourceList<T> page = client.resources(kind)
                        .inAnyNamespace()
                        .withoutLabel(ignoredWith(kind))
                        .list(new ListOptionsBuilder()
                                .withLimit(PAGE)
                                .withContinue(last.getContinue())
                                .build());
                page.getItems().forEach(item -> items.put(Cache.metaNamespaceKeyFunc(item), compact.apply(item)));
                last = page.getMetadata();
            } while (!Strings.isNullOrEmpty(last.getContinue()));
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("list " + HasMetadata.getPlural(kind), e);
        }
        return new PagedList<>(items, last.getResourceVersion());
    }

    public Collection<C> values() {
        return items.values();
    }

    /** The Service of that name, if kube-proxy serves one. */
    static List<ServiceInfo> services(KubernetesClient client, String namespace, String name) {
        var named = client.services()
                .inNamespace(namespace)
                .withoutLabel(OTHER_PROXY)
                .withField("metadata.name", name);
        return named.list().getItems().stream().map(ServiceInfo::of).toList();
    }

    static Set<EndpointSliceInfo> slices(KubernetesClient client, String namespace, String service) {
        var slices = client.resources(EndpointSlice.class)
                .inNamespace(namespace)
                .withLabel(Names.SERVICE_NAME, service)
                .withoutLabel(HEADLESS);
        return slices.list().getItems().stream().map(EndpointSliceInfo::of).collect(Collectors.toSet());
    }
}
