package dev.flushpoint.agent.services;

import com.google.common.base.Strings;
import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceList;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads from the API server the Services and EndpointSlices that kube-proxy reads, for those who doubt the cache. */
public final class DirectReads {
    static final String HEADLESS = "service.kubernetes.io/headless";
    static final String OTHER_PROXY = "service.kubernetes.io/service-proxy-name";

    static final long PAGE = 500;

    private DirectReads() {}

    /** The label for which every version of kube-proxy ignores an object of this kind. */
    public static String ignoredWith(Class<? extends HasMetadata> kind) {
        return kind == Service.class ? OTHER_PROXY : HEADLESS;
    }

    /** Compacts them page by page, since a large cluster's objects do not fit in the heap. */
    static List<ServiceInfo> services(KubernetesClient client) {
        List<ServiceInfo> all = new ArrayList<>();
        String next = null;
        do {
            ServiceList page = client.services()
                    .inAnyNamespace()
                    .withoutLabel(OTHER_PROXY)
                    .list(new ListOptionsBuilder()
                            .withLimit(PAGE)
                            .withContinue(next)
                            .build());
            page.getItems().forEach(service -> all.add(ServiceInfo.of(service)));
            next = page.getMetadata().getContinue();
        } while (!Strings.isNullOrEmpty(next));
        return all;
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
