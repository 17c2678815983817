// Leaflet must know the map's size on paper before the browser prints, so a class sets that layout early.
let onScreen;

onbeforeprint = () => {
  onScreen = { centre: map.getCenter(), zoom: map.getZoom() };
  const [seen, whole] = [map.getBounds(), L.latLngBounds(data.whole.map(place))];
  const shared = L.latLngBounds(
    [Math.max(seen.getSouth(), whole.getSouth()), Math.max(seen.getWest(), whole.getWest())],
    [Math.min(seen.getNorth(), whole.getNorth()), Math.min(seen.getEast(), whole.getEast())],
  );
  document.body.classList.add("printing");
  map.invalidateSize({ pan: false });
  fit(seen.intersects(whole) ? shared : seen);
};

onafterprint = () => {
  document.body.classList.remove("printing");
  map.invalidateSize({ pan: false });
  map.setView(onScreen.centre, onScreen.zoom, { animate: false });
};
