name: napari-color-clustering
display_name: Color clustering
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-color-clustering.kmeans
      title: K-means
      python_name: napari_color_clustering.gui.forms:kmeans
    - id: napari-color-clustering.precluster
      title: Preclustering
      python_name: napari_color_clustering.gui.forms:precluster
    - id: napari-color-clustering.fuzzy_cmeans
      title: Fuzzy c-means
      python_name: napari_color_clustering.gui.forms:fuzzy_cmeans
    - id: napari-color-clustering.hsl_cmeans
      title: HSL c-means
      python_name: napari_color_clustering.gui.forms:hsl_cmeans
    - id: napari-color-clustering.fuzzy_color
      title: Fuzzy color
      python_name: napari_color_clustering.gui.forms:fuzzy_color
    - id: napari-color-clustering.density_peaks
      title: Density peaks
      python_name: napari_color_clustering.gui.forms:density_peaks
    - id: napari-color-clustering.gmm_mrf
      title: Gaussian-mixture MRF
      python_name: napari_color_clustering.gui.forms:gmm_mrf
    - id: napari-color-clustering.apply
      title: Apply model
      python_name: napari_color_clustering.gui.apply_form:ApplyForm
    - id: napari-color-clustering.palette
      title: Palette
      python_name: napari_color_clustering.gui.palette:PaletteWidget
    - id: napari-color-clustering.recorder
      title: Macro recorder
      python_name: napari_color_clustering.gui.recorder_panel:RecorderPanel
    - id: napari-color-clustering.read
      title: Open a color clustering result
      python_name: napari_color_clustering.gui.files:get_reader
    - id: napari-color-clustering.write
      title: Save a color clustering result
      python_name: napari_color_clustering.gui.files:write_result
    - id: napari-color-clustering.stained_tissue
      title: Stained tissue
      python_name: napari_color_clustering.gui.samples:stained_tissue
    - id: napari-color-clustering.coffee
      title: Coffee
      python_name: napari_color_clustering.gui.samples:coffee
  widgets:
    - {command: napari-color-clustering.kmeans, display_name: K-means}
    - {command: napari-color-clustering.precluster, display_name: Preclustering}
    - {command: napari-color-clustering.fuzzy_cmeans, display_name: Fuzzy c-means}
    - {command: napari-color-clustering.hsl_cmeans, display_name: HSL c-means}
    - {command: napari-color-clustering.fuzzy_color, display_name: Fuzzy color}
    - {command: napari-color-clustering.density_peaks, display_name: Density peaks}
    - {command: napari-color-clustering.gmm_mrf, display_name: Gaussian-mixture MRF}
    - {command: napari-color-clustering.apply, display_name: Apply model}
    - {command: napari-color-clustering.palette, display_name: Palette}
    - {command: napari-color-clustering.recorder, display_name: Macro recorder}
  menus:
    napari/layers/segment:
      - command: napari-color-clustering.kmeans
      - command: napari-color-clustering.precluster
      - command: napari-color-clustering.fuzzy_cmeans
      - command: napari-color-clustering.hsl_cmeans
      - command: napari-color-clustering.fuzzy_color
      - command: napari-color-clustering.density_peaks
      - command: napari-color-clustering.gmm_mrf
      - command: napari-color-clustering.apply
    napari/layers/measure:
      - command: napari-color-clustering.palette
  readers:
    - command: napari-color-clustering.read
      filename_patterns: ["*.ncc"]
  writers:
    - command: napari-color-clustering.write
      display_name: Color clustering result
      layer_types: [labels]
      filename_extensions: [.ncc]
  sample_data:
    - {command: napari-color-clustering.stained_tissue, key: stained_tissue, display_name: Stained tissue}
    - {command: napari-color-clustering.coffee, key: coffee, display_name: Coffee}
