FROM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build:cli && npm prune --omit=dev --ignore-scripts
# COPY keeps the checkout's modes, and a strict umask would hide these from the image's user.
RUN chmod -R a+rX package.json LICENSE NOTICE manifests/chart/files

FROM node:24-slim
WORKDIR /app
COPY --from=build /src/package.json /src/LICENSE /src/NOTICE ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY --from=build /src/manifests/chart/files manifests/chart/files
ENV NODE_ENV=production
# With its default fixed, glibc returns the buffers of large lists to the system. Otherwise it learns to keep them.
ENV MALLOC_MMAP_THRESHOLD_=131072
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
