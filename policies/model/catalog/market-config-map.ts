// How the controller hands the live market to the webhook, which never calls the cloud.
import { gunzipSync, gzipSync } from 'node:zlib';
import type { LiveMarket } from '../../providers/index.js';
import type { KubeObject } from '../kubernetes.js';
import type { Market } from './types.js';

export const MARKET_CONFIG_MAP = 'banister-catalog';

// The key carries the format's version: a new format gets a new key beside it.
const KEY = 'market.v1.json.gz';
const MAX_UNPACKED_BYTES = 64 * 1024 * 1024;

export interface MarketConfigMap extends KubeObject {
  binaryData?: Record<string, string>;
}

export function marketToConfigMap(market: Market, namespace: string): MarketConfigMap {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: MARKET_CONFIG_MAP, namespace },
    binaryData: { [KEY]: gzipSync(JSON.stringify(market)).toString('base64') },
  };
}

/** Nothing where the data is missing or damaged, so that the caller keeps what it has. */
export function marketFromConfigMap(configMap: MarketConfigMap): LiveMarket | undefined {
  try {
    const packed = Buffer.from(configMap.binaryData?.[KEY] ?? '', 'base64');
    const market = JSON.parse(
      gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES }).toString(),
    ) as LiveMarket;
    const isWhole = market.types.every(({ spec, offerings }) => spec.name && Array.isArray(offerings));
    const isKnown = market.source === 'live' || market.source === 'embedded';
    return isWhole && isKnown && market.types.length > 0 && market.zones.length > 0 ? market : undefined;
  } catch {
    return undefined;
  }
}
